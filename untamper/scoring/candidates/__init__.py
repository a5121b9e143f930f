"""What each word of a damaged text may have been, and which of those a language model believes.

This is a noisy channel: a reading is as likely as its language, times the chance that damage made the text from it.
Only `passages`, `precision`, `search` and `tree` load torch.
"""

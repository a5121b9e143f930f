"""`bench watermarks`: what translating and summarizing cost four token watermarks, and what wins them back."""

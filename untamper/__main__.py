from untamper.cli import untamper

untamper()

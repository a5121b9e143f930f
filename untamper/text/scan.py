"""A text together with what one table lookup says of each character."""


class Text:
    def __init__(self, string: str) -> None:
        self.string = string

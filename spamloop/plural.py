"""A count with its noun, for messages of every layer."""


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "label"), counted(1200, "label")
    ('1 label', '1,200 labels')
    """
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"

"""Lists as users type them."""

from pydantic import BeforeValidator

# For an option that is a list, as in `Annotated[list[int], Commas]`: it may be typed with commas.
Commas = BeforeValidator(
    lambda value: (
        value if isinstance(value, list | tuple) else list(filter(None, map(str.strip, str(value).split(","))))
    )
)

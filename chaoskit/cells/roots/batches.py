"""Records whose fields are arrays, with one row for each member."""

from typing import Any, Self

import numpy as np


class Batch:
    """The base of such a dataclass. An index selects the same members from every field."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, members: Any) -> Self:
        """A batch of those members, even if the index is one number."""
        if isinstance(members, int | np.integer):
            members = [members]
        return type(self)(*(array[members] for array in vars(self).values()))

    def __setitem__(self, members: Any, other: Self) -> None:
        for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            own[members] = theirs

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        """The members of all these, in order."""
        fields = zip(*(vars(batch).values() for batch in batches), strict=True)
        return cls(*map(np.concatenate, fields))

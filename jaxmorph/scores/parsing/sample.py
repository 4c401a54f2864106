"""Questions about the columns of a file's first rows."""

from jaxmorph.io.tables.cells import Cells, is_number, is_score, to_float
from jaxmorph.io.tables.sheets import Sheet

FEWEST_FOR_A_PATTERN = 3  # values; any two could count up, or be alike, by chance


class Sample:
    """The first rows of a sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self.rows = sheet.sample

    @property
    def width(self) -> int:
        """The most cells in a row, but for one row that is too long, which is refused later."""
        widths = sorted(len(row) for row in self.rows)
        return widths[-2] if len(widths) >= FEWEST_FOR_A_PATTERN else widths[-1]

    def cells(self, index: int) -> Cells:
        """Returns a column's cells, without the empty ones."""
        return [row[index] for row in self.rows if index < len(row) and row[index]]

    def numbers(self, index: int) -> list[float]:
        """Returns those of a column's cells that are numbers."""
        return [to_float(cell) for cell in self.cells(index) if is_number(cell)]

    def holds_scores(self, index: int) -> bool:
        """Half of the cells suffice, so that a bad one is refused later by its line."""
        cells = self.cells(index)
        score_count = sum(is_score(cell) for cell in cells)
        return score_count > 0 and 2 * score_count >= len(cells)


def are_whole(numbers: list[float]) -> bool:
    return all(number.is_integer() for number in numbers)


def are_row_numbers(numbers: list[float]) -> bool:
    """Says whether they count up from 0 or from 1."""
    if len(numbers) < FEWEST_FOR_A_PATTERN or numbers[0] not in (0, 1):
        return False
    return numbers == [numbers[0] + step for step in range(len(numbers))]


def are_one_label(numbers: list[float]) -> bool:
    """Says whether they are all 0, all 1 or all -1, as the labels in a file of one class are."""
    return len(numbers) >= FEWEST_FOR_A_PATTERN and set(numbers) in ({0}, {1}, {-1})

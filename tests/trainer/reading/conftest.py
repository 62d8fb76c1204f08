import pytest
import xlsxwriter


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, or {sheet: rows} as a workbook."""

    def save(content, name="lab.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            path = path.with_suffix(".xlsx")
            with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
                for title, rows in content.items():
                    sheet = book.add_worksheet(title)
                    for index, row in enumerate(rows):
                        sheet.write_row(index, 0, row)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save

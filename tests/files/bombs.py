"""Small files that would take gigabytes to read."""

import gzip
import io
import zipfile

import polars as pl

from tests.files.saving import as_parquet, as_xlsx, as_zip

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_SHARED = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"


def workbook(rows, shared="hello", styles=""):
    archive = zipfile.ZipFile(io.BytesIO(as_xlsx()))
    parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = (
        f"<worksheet {_MAIN}><sheetData>{rows}</sheetData></worksheet>"
    )
    parts["xl/sharedStrings.xml"] = f"<sst {_MAIN}><si><t>{shared}</t></si></sst>"
    parts["xl/styles.xml"] = parts["xl/styles.xml"].replace("</cellXfs>", styles + "</cellXfs>")
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        "</Types>", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{_SHARED}"/></Types>'
    )
    return as_zip(parts)


def dictionary(kind):
    entry = pl.Series("text", ["a" * 20_000]).cast(kind)
    return as_parquet(entry.new_from_index(0, 20_000).to_frame())


ROW = '<row><c t="s"><v>0</v></c></row>'
BOMBS = {
    "shared-string.xlsx": lambda: workbook(ROW * 20_000, shared="a" * 20_000),
    "empty-cells.xlsx": lambda: workbook(f"{ROW}<row>{'<c/>' * 3_000_000}</row>"),
    "styles.xlsx": lambda: workbook(ROW, styles="<xf/>" * 3_000_000),
    "dictionary.parquet": lambda: dictionary(pl.Categorical),
    "strings.parquet": lambda: dictionary(pl.String),
    "page.parquet": lambda: as_parquet(pl.DataFrame({"text": ["a" * 70_000_000]})),
    "rows.parquet": lambda: as_parquet(pl.select(text=pl.repeat("a", 3_000_000))),
    "arrays.json.gz": lambda: gzip.compress(b"[" + b"[]," * 3_000_000 + b"[]]"),
    "arrays.jsonl.gz": lambda: gzip.compress(b"[]\n" * 3_000_000),
    "letters.zip": lambda: as_zip({"a": b"a" * 70_000_000}),
}

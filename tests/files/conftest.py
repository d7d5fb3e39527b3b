import pytest

from spamloop.files import ReadOptions, read_labelled, read_messages


class Files:
    """Writes a file and reads it back, keeping what the reader said."""

    def __init__(self, folder):
        self.folder = folder
        self.notes = []

    @property
    def said(self):
        return "\n".join(self.notes)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def labelled(self, name, content, *, two_way=True, **options):
        path = self.write(name, content)
        return read_labelled(
            path, ReadOptions(**options), two_way=two_way, notify=self.notes.append
        )

    def pairs(self, name, content, **options):
        found = self.labelled(name, content, **options)
        return list(zip(found.labels, found.texts, strict=True))

    def messages(self, name, content, **options):
        path = self.write(name, content)
        batches = read_messages(path, ReadOptions(**options), notify=self.notes.append)
        return [message for batch in batches for message in batch]

    def texts(self, name, content, **options):
        return [message.text for message in self.messages(name, content, **options)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Files(tmp_path)

"""IPTC's digital source type, which XMP and C2PA both use to say that a model made something."""

from wmk.labels.label import Label, detail

_BY_A_MODEL = ("trainedalgorithmicmedia", "compositewithtrainedalgorithmicmedia")
_WITHOUT_A_MODEL = ("digitalcapture", "digitalcreation", "humanedits")


def is_generated(source_type: str) -> bool | None:
    term = source_type.strip().rpartition("/")[2].lower()
    if term in _BY_A_MODEL:
        return True
    return False if term in _WITHOUT_A_MODEL else None


def of_source_type(source_type: str, where: str) -> list[Label]:
    if not is_generated(source_type):
        return []
    details = {"digital_source_type": detail(source_type.strip())}
    return [Label("iptc", "unsigned", where, True, details)]

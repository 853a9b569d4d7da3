"""What users call their columns, in English and Chinese."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from fermsense.files.output import unescape

# Our name for a column, and the others that it goes by. Case, spaces and units do not count.
SYNONYMS = {
    "batch": "batchid batchno batchnumber batchname lot 批次 批号 批次号 批次编号 批次名称 生产批次 发酵批次 "
    "生产批号 发酵批号 罐批号",
    "pit": "pitid pitno pitnumber pitname 窖池 窖号 窖池号 窖池编号 窖池名称 池号 窖位 窖位号 窖坑 窖坑号",
    "probe": "probeid sensor sensorid depth layer 探头 探头号 探头编号 传感器 测点 层位 深度 层 "
    "探头名称 测点名称 测点位置 测温点 测温位置 节点名称",
    "time_h": "hours timehours timehr age ageh elapsed elapsedh elapsedtime "
    "小时数 发酵时间 发酵时长 时长 培养时间 培养周期 罐龄",
    "hour": "hr 小时",
    "day": "days timed timedays 天 天数 发酵天数 入窖天数",
    "time_min": "minutes 分钟",
    "time_s": "seconds 秒",
    "time": "timestamp datetime ts 时间 时刻 日期时间 时间戳 采集时间 记录时间 采样时间 取样时间 测量时间 "
    "测温时间 上报时间 上传时间",
    "date": "日期 采集日期 记录日期 采样日期 取样日期 测量日期 测温日期",
    "temperature": "temp tempc temperaturec tempf temperaturef 温度 温度值 品温 "
    "窖温 窖内温度 发酵温度 糟醅温度 酒醅温度 窖池温度 池温",
    "start": "starttime startdate started sealed 入窖时间 入窖日期 封窖时间 封窖日期 开始 开始时间 开始日期",
    "end": "endtime enddate ended opened 出窖时间 出窖日期 开窖时间 开窖日期 结束 结束时间 结束日期",
    "moisture": "moisturepct moisturecontent 水分 水份 含水率 含水量 水分含量 入窖水分 入窖水份 入窖水分含量",
    "acidity": "酸度 入窖酸度",
    "starch": "starchpct starchcontent 淀粉 淀粉含量 入窖淀粉 入窖淀粉含量 入窖淀粉浓度",
    "charge_temperature": "chargetemp 入窖温度 入窖品温",
    "ground_temperature": "groundtemp 地温 地面温度",
    "yield": "yieldpct liquoryield 出酒率 原料出酒率",
    "grade": "等级 酒质 酒质等级 质量等级",
    "sample": "sampleid samplename sampleno 样品 样本 样品名 样品名称 样品编号 样品号 样本编号",
    "available_h": "",
    "available": "availabletime availableat 出结果时间 报告时间",
    "wavelength": "wavelengths wavelengthnm nm 波长",
    "wavenumber": "wavenumbers cm1 波数",
    "x_unit": "",
    "y_unit": "",
    "split": "",
    "simulated": "",
}

_BRACKETED = re.compile(r"(.*[^\s/])[\s/]*[(\[【]([^()\[\]【】]*)[)\]】]")
_SUFFIXED = re.compile(r"(.*?[^\s/,_])(?:[\s/,_]*(°[CF]|%)|\s*/\s*(h|d|min|s|nm|cm-1|天|小时|分钟))")
_INVISIBLE = re.compile("[\u200b\ufeff]|\x1b\\[[0-9;]*m")
_LONGEST_HEADER = 200
# Exports write ="007" to keep a spreadsheet from making a number of it.
_KEPT_AS_TEXT = re.compile(r'^="([^"]*)"$')
_SIMPLIFIED = str.maketrans(
    "號時間溫樣編長發層頭測記錄澱級質數開結稱", "号时间温样编长发层头测记录淀级质数开结称"
)
# 入池水分 and 入窖糟水分 are 入窖水分.
_IN_OR_OUT = re.compile(r"^([入出])[窖池](?:[粮母]?糟醅?|酒?醅|条件|参数|指标)?")
_PIT_WORDS = re.compile(r"^#|(?<=\d) ?[#号]?(窖池?|池)?$")


def tidy(text: str) -> str:
    """A cell's text without the differences that nobody can see."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()
    return unescape(_KEPT_AS_TEXT.sub(r"\1", text))


def split_unit(header: str) -> tuple[str, str]:
    """温度(℃) gives 温度 and °C."""
    text = unicodedata.normalize("NFKC", header).strip()
    if len(text) <= _LONGEST_HEADER and (match := _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text)):
        return match[1], match[match.lastindex or 0].strip()
    return header, ""


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return re.sub(r"[\s_\-.#*:]", "", unicodedata.normalize("NFKC", name).casefold())


_KEYS = {fold(name): key for key, others in SYNONYMS.items() for name in (key, *others.split())}


def key_of(header: str) -> str:
    """Our name for a column, or "" if it is none of ours."""
    name = _IN_OR_OUT.sub(r"\1窖", fold(split_unit(header)[0]).translate(_SIMPLIFIED))
    if bilingual := re.fullmatch(r"([一-鿿]+)/?([a-z]+)|([a-z]+)/?([一-鿿]+)", name):
        keys = {_KEYS.get(part, "") for part in bilingual.groups() if part}
        return keys.pop() if len(keys) == 1 else ""
    return _KEYS.get(name, "")


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    shown = [" ".join(name[:40].split()) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


class Matcher:
    """Finds one table's names in another, though Excel has made 7 of 007, or a typist 1# of 1号窖."""

    def __init__(self, listed: Iterable[str], sought: Iterable[str]) -> None:
        self._listed = set(listed)
        wanted = set(sought)
        # Only names without an exact partner are paired, and only where there is no choice.
        spare, lost = self._listed - wanted, wanted - self._listed
        spare_uses, lost_uses = Counter(map(_loosely, spare)), Counter(map(_loosely, lost))
        self._loose = {
            form: name for name in spare if spare_uses[form := _loosely(name)] == 1 and lost_uses[form] == 1
        }

    def __call__(self, name: str) -> str:
        """The listed spelling of `name`, or `name` itself if it is not listed."""
        return name if name in self._listed else self._loose.get(_loosely(name), name)


class Spellings:
    """Gives each probe or class its first spelling, so that "Corn" and "corn." are not two classes."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._first: dict[str, str] = {}
        self._known: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._known:
            self._known[name] = self._first.setdefault(_casually(name).rstrip(".。"), name)
            if self._known[name] != name:
                self._warn(f"took {name[:40]!r} as {self._known[name][:40]!r}")
        return self._known[name]


def _casually(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _loosely(name: str) -> str:
    name = _PIT_WORDS.sub("", _casually(name))
    return (name.lstrip("0") or "0") if name.isdecimal() else name

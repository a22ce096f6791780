"""The words that historians use for their columns, their units and their troubles."""

import re
import unicodedata


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


def is_named(name: str, kind: re.Pattern[str]) -> bool:
    """Whether a column's name is of this kind, whatever its case, spacing and remark in brackets."""
    return kind.fullmatch(re.sub(r"[(\[].*|[\s_.:;/-]+", "", name[:80])) is not None


TIME = _any_of(r"""
    (local|utc|unix|epoch|excel|sample|event|source|start|elapsed)?
    (date|time|datetime|timestamp|datetimestamp|datum|zeit|zeitstempel|datumzeit|uhrzeit|fecha|hora|data|datahora|heure)
    (string|utc|local|ms|s|sec|min|h)? | ts | epoch | 时间 | 日期 | 日期时间 | 時間 | 时间戳
""")
ELAPSED = _any_of(r"t|second|minute|hour|seconds|minutes|hours|elapsed")
COUNTER = _any_of(r"|\#|no|nr|n|row|rowid|rownumber|index|idx|id|sample|record|scan|line|unnamed\d+|序号")
MILLISECONDS = _any_of(r"millitm|msec|millisec|milliseconds?|ms")
TAG = _any_of(r"""
    (tag|var|variable|point|pipoint|item|signal|sensor|parameter|channel|metric|measurement|attribute|node|field)
    (name|id|path|index)? | name | valueid | messstelle | 位号 | 测点 | 测点名称 | 点名
""")
VALUE = _any_of(r"(var|tag|real|num|numeric|float|raw|v|y|process)?(value|val)|reading|(mess)?wert|valor|valeur|数?值")
QUALITY = _any_of(
    r".*(quality|qualität|validity|status)(code|detail|flag)?|q|qual|questionable|(is)?valid|(is)?good|质量"
)
VALIDITY = _any_of(r".*validity|(is)?valid|(is)?good")
UNIT_HEAD = _any_of(r"(eng|engineering)?units?|uom|eu|einheit|unidade?|unité|单位")
TOTAL = _any_of(r"(grand|sub)?totals?|sum|summe|average|avg|mean|min|minimum|max|maximum|count|合计|平均值?")

GOOD = _any_of(r"good.*|ok|valid|gut|bom|buen[ao]|好|良好")
STATUS = _any_of(r"""
    [-?*_.#—–]+ | \#(n/?[av]|[\w/]+[!?]) | -?1\.\#.+ | \[-?\d+\].* | n[/.]?a\.?
    | <na> | nan | nat | null | nil | \(null\) | missing | \\n
    | bad(\W.*|[a-z]{4,}.*)? | uncertain.* | doubtful | questionable | invalid.* | .*time\s?out | .*out\s?(of\s?)?range
    | (over|under)\s?(range|flow) | (comm|calc|scan|i/o|io|sensor|intf|equip)\s?(fail\w*|error|off|shut|fault|overflow)
    | no\s?(data|sample|result|value|good\sdata.*|lab\sdata) | not\s?(connect(ed)?|available) | pt\screated | configure
    | shutdown | unit\sdown | out\sof\sserv(ice)? | arc\soff-?line | tag\snot\sfound | error | err | 坏点 | 无数据
""")
"""Words that stand for no value even among states. Among numbers, every word does."""

_SIMPLE = r"""(
    [kmµμhcdgn]?(pa|bar|w|wh|va|var|v|a|hz|j|g|l|m|s|n|nm|mol|ohm|ω|t|lbs?|cal|pph)[ag]? | psi[agd]? | atm | torr
    | (mm|in|m)(hg|h2o|wc|wg) | (°|º|deg\.?\s?|degrees?\s?)[cfk]? | [cfk] | [ns]?m\^?[23] | ft[23]? | in | gal | bbl
    | (mm|m|k)?(btu|scf[dhm]?) | gpm | [as]?cfm | rpm | [tb]p[hd] | pp[mb]v? | ph | ntu | cp | db | h | hr | min | sec
    | d | day | tons? | amps? | volts? | hp | pct | percent | (vol|wt|mol)?\s?%(rh)? | ‰ | 1
)"""
_UNIT = _any_of(rf"{_SIMPLE}(\s?[/·*]\s?{_SIMPLE}){{0,2}}(\s?\([ag]\))?")


def is_unit(text: str) -> bool:
    return len(text) < 20 and text != "1" and _UNIT.fullmatch(unicodedata.normalize("NFKC", text)) is not None

"""The words that headers use for gases, units and other columns. Patterns match text after `fold`."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

_GAS_WORDS = {
    "H2": "h ?2|h?[yi]drogen(?:e|o|io)?|wasserstoff|[氢氫][气氣]?",
    "CH4": "c ?h ?4|meth?an[eo]?|甲烷",
    "C2H6": "c ?2 ?h ?6|(?:ae?|e)thane?|etano|乙烷",
    "C2H4": "c ?2 ?h ?4|(?:ae?|e)th(?:[yi]l)?ene?|et(?:il)?eno|etilene|乙烯",
    "C2H2": "c ?2 ?h ?2|a[cz]eth?[yi]len[eo]?|(?:ae?|e)th[yi]ne?|etino|乙炔",
    "CO2": "c[o0] ?2|carbon ?di ?ox[iy]de?|(?:[db]i ?ox[iy]d[oe]|anhidrido) (?:de )?carbon(?:o|e|ico)|gas carbonico"
    "|(?:gaz|anhydride) carbonique"
    "|kohlen(?:stoff)?diox[iy]d|二氧化碳",
    "CO": "co|carbon ?mono ?x[iy]de?|(?:mon)?ox[iy]d[oe] (?:de )?carbon[oe]|kohlen(?:stoff)?(?:mon)?ox[iy]d|一氧化碳",
    "O2": "o ?2|ox[yi]gen(?:e|o|io)?|sauerstoff|氧(?!化)[气氣]?",
    "N2": "n ?2|nitrogen(?:e|o|io)?|azot[eo]|stickstoff|氮[气氣]?",
}


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


_GAS = _words("|".join(f"(?P<{gas}>{words})" for gas, words in _GAS_WORDS.items()))
# A formula that was typed on a Cyrillic keyboard, with letters that look like C, H and O.
_LOOK_ALIKES = str.maketrans("\u0441\u043d\u043e", "cho")
_CYRILLIC_FORMULA = re.compile(r"\b[\u0441\u043d\u043echo0-9]+[0-9]\b|^\u0441\u043e$")
# Words that leave a gas name exact, and words that make it something other than a concentration.
_FILLER = _words(
    "dissolved|gas(es)?|in oil|in|conc|concentra(tion|cion|cao)|konzentration|content|gehalt|teneur|teor|value|valor"
    "|valeur|wert|result|reading|measured|disuelto|dissolvido|dissous|dga|de|en|em|v|含量|浓度"
)
_QUALIFIER = "q|qual|qualif(ier|icador|icatif)s?|flags?|signe?|signo|sinal|(vor)?zeichen|operator|prefix|modifier|符号"
QUALIFIER = _words(f"(lab |result |data )?({_QUALIFIER})")
_DERIVED = _words(
    "rates?|ratios?|roc|per|days?|week|month|year|yr|trend|delta|diff(erence)?|change|increase|rise|growth|generation"
    "|limits?|threshold|alarms?|warning|caution|status|score|code|index|log|ln|log10|norm(ali[sz]ed)?|scaled"
    "|prev(ious)?|prior|old|baseline|total|sum|std|error|lod|loq|mdl|rl|uncertainty|pressure|temp(eratur[ea]?)?|units?"
    "|tasa|taxa|taux|razon|razao|relacion|relacao|rapport|limites?|seuil|dia|jour|anterior|tendencia|tendance"
    "|incremento|variacion|variacao|variation|[a-z]*(grenzwert|richtwert|verhaltnis|anstieg|ungsrate|zunahme)"
    f"|{_QUALIFIER}"
)
_DERIVED_SIGN = re.compile(
    "/ ?[0-9]* ?([dhaj]|hr|wk|mo|tag|woche|monat|jahr|semana|mes|ano|semaine|mois|an|天|日|月)(?![a-z0-9])"
    "|δ|∆|速率|比值|增长|增量|注意值|阈值|限值|报警|告警"
)

# The worth of each unit in ppm by volume. Units by mass or by mole have no fixed worth, and need a factor.
UNITS = {"ppm": 1.0, "ppb": 0.001, "%": 10_000.0, "ml/l": 1000.0}
_UNIT = re.compile(
    r"(?P<ppm>ppm(?: ?v(?![a-z]))?|parts per million|"
    r"(?<![a-z])[uμ]l ?[/_ ]? ?l(?![a-z])(?:-1)?|ml ?/ ?m3|(?:[x×] ?)?10\^?[-−]6)"
    r"|(?P<ppb>ppb ?v?|nl ?/ ?l)|(?P<percent>(?:vol\W*)?%(?: ?vol)?|(?<![a-z])(?:percent|pct)(?![a-z]))"
    r"|(?P<ml>ml ?/ ?l)|(?<![a-z])[uμmn]?(?:g|mol|l) ?/ ?(?:k?g|[0-9]* ?m?l|m3)(?![a-z])"
)

_TRANSFORMER = "(power )?transform(er|ador|ateur|ator)|trafo|xfmr|变压器|主变"
_ID = "id|name|no|nr|n|number|num|code|tag|ref|nombre|nome|nom|numero|nummer|codigo|de|del|do|du|编号|名称"
_ASSET = "asset|serial|serie|seriennummer|fabriknummer|unit|tx"
_EQUIPMENT = "equip(ment|o|amento|ement)?|apparatus|device|设备"
_DATE = "date ?time|time ?stamp|date|fecha|data|datum|zeitstempel|horodatage|日期"
_TIME = "time|hora|heure|(uhr)?zeit(punkt)?|时间"
_SAMPLE = (
    "sampl(e|ed|ing)|collect(ed|ion)|muestr(a|eo)|toma|amostra(gem)?|coleta|prelevement|(proben?|ent)nahme|[取采]样"
)
_BUILT = r"manufact|\bmf[gd]\b|\bbuil[td]|\byom\b|install|commission|energi[sz]|in service|fabric|baujahr|投运|出厂"
_OTHER_DATE = f"{_BUILT}|next|due|prev"
_YEAR = "year|yr|ano|annee|jahr|年份?"
_FAULT = "faults?|defects?|fall[ao]|falha|defe[ci]to|defaut|fehler|故障"
_VALUE = (
    "results?|values?|concentra(tion|cion|cao)|conc|resultados?|valor|resultats?|valeur|teneur|teor|(mess)?wert"
    "|ergebnis|konzentration|gehalt|(检测|试验|测定|测量|实测)?(结果|值)|数值|含量|浓度"
)
_TYPE = "type|class|classe|clase|klasse|label|code|category|tipo|typ|art|类型|类别|性质"


def _named(noun: str, extra: str) -> str:
    """Match a noun with any of the extra words around it."""
    return f"(({extra}) ?)*({noun})( ?({extra}))*"


# For each role, patterns for the whole header, the best first.
_ROLES = {
    "time": (
        f"(?=.*({_SAMPLE})).*({_DATE}|{_TIME}).*|sampled( on| at)?|({_SAMPLE}) day",
        _named(f"{_DATE}|{_TIME}", f"{_DATE}|{_TIME}|and|y|e|et|und|utc|gmt|local|[dmyhs]+"),
        rf"(?!.*({_OTHER_DATE})).*(\b({_DATE}|{_TIME})\b|datum|日期|时间).*",
    ),
    "transformer": (
        _named(_TRANSFORMER, _ID),
        _named(f"{_ASSET}|{_EQUIPMENT}", _ID),
    ),
    "site": (_named("site|(sub)?station|subesta(cion|cao)|poste|umspannwerk|变电站|tank|compartment|相别", _ID),),
    "sample": (
        _named("sample|lab|muestra|amostra|echantillon|proben?|样品", _ID),
        "(measurement|test|reading|analysis|report|medicion|messung) (id|no|nr|num|number)|seq(uence)?( no| number)?",
    ),
    "year": (_named(_YEAR, f"{_SAMPLE}|test|of|de"),),
    "month": (_named("month|mes|mois|monat|月份?", f"{_SAMPLE}|test|of|de"),),
    "day": (_named("day|dia|jour|tag|日", f"{_SAMPLE}|test|of|de"),),
    "age": (
        _named("age|edad|idade|alter|(运行|投运)年限", f"{_TRANSFORMER}|{_ASSET}|service|in|years?|yrs?|anos")
        + "|years (in|of) (service|operation)|service years",
    ),
    "built": (f"(?=.*({_BUILT})).*({_YEAR}|{_DATE}).*|built|yom|baujahr|manufactured|installed|commissioned",),
    "fluid": (
        _named("fluid[eo]?|liquid[eo]?|oil|aceite|oleo|huile|油", f"{_TYPE}|insulating|insulation|of|de|kind|brand"),
    ),
    "compartment": (_named("compartment|compartim(ento|ent)|tank|(sampl(e|ing)) (point|location)", f"{_ID}|type"),),
    "value": (
        _named(_VALUE, "gas|test|measured|reported|final|numeric|medido|mesuree|ppmv?") + "|ppmv?",
        "reading|amount|level|measurement",
    ),
    "label": (
        _named(_FAULT, f"{_TYPE}|actual|true|de")
        + "|(input |true |actual )?(labels?|class(es?)?|clase|klasse)( label| name)?"
        "|diagnos(is|e|tic|tico)|etiqueta|etiquette|rotulo|标签|诊断(结果)?",
        f"{_TYPE}|target|y|act|actual|condition|state|status|result(ado|at)?|classification|estado|zustand|befund|状态",
    ),
    "source": ("(data )?source|data ?set|fuente|fonte|quelle|来源",),
}
# Words that make a title speak of the gases, and not of the oil's other properties.
ABOUT_GASES = _words("dga|gaz|gase?s?|units?|values?|results?|concentra[a-z]*|valores|valeurs|werte|einheit|unidad")
_REMARK = re.compile(
    r"\b(comment|remark|note|observ|bemerk|diagnos|recommend|action|cause|fault|alarm|verdict|expect|method|operator"
    r"|event|message|technician|analyst|firmware|by\b)|备注|故障|诊断"
)
# A header under which "T1" is a transformer, and "Reactor" only a kind.
VAGUE = re.compile(_EQUIPMENT)
# A line such as "Transformer: T1" or "Serial no. 4711".
TRANSFORMER_HEADING = (
    rf"(?i)^\W*({_TRANSFORMER}|{_ASSET}|{_EQUIPMENT})( ?({_ID})\b\.?)*"
    r"(\s*[:：]\s*(?P<labelled>\w.*)|\s+(?P<word>\S*[0-9]\S*|\w)\s*$)"
)
# The first cell of a row that sums up the others, or gives their limits.
SUMMARY = (
    r"(?i)^\W*((grand |sub)?totals?|sum|summe|gesamt|suma|soma|mean|average|avg|median|mittelwert|promedio|m[eé]dia"
    r"|moyenne|(m[ií]n|m[aá]x)(imum|imo)?|std( ?dev)?|count|mdl|lo[dq]|合计|总计|平均值?|最[大小]值"
    r"|.*(\bl[ií]mite?s?\b|\bseuils?\b|typical values?|valeurs? typique|valor(es)? t[ií]pico|(grenz|richt)wert"
    r"|注意值|检出限).*)\W*$"
)
# A remark on a reading, which only looks like a row of limits.
AGAINST_LIMIT = r"(?i)\b(over|above|below|under|within|exceed\w*|dentro|fuera|fora|acima|hors|[uü]ber\w*)\b"
# The heading of a column that is no reading, in a report with one gas to a row.
BESIDE_READINGS = (
    r"(?i)%|/ ?(d|day|month|year)\b|\b(change|delta|difference|rate|trend|method|threshold|alarm|caution|warning"
    r"|lo?[dq]|[mp]?[dqr]l|uncertainty|status|m[eé]todo|m[eé]thode|norm[ae]?|standard|typical|refer[eê]n(ce|cia|z)|référence"
    r"|condition [1-4]|incert\w+|ieee|iec|astm)\b|方法|标准|速率"
)
# Beside a column headed "Result", only a column headed like this, or dated, is another reading.
ANOTHER_RESULT = _words(f"{_VALUE}|{_SAMPLE}|prev(ious)?|prior|last|anterior|precedente?|vor[a-z]+|上次[^ ]*")


@dataclass(frozen=True)
class GasName:
    """A header that names one gas. It is `exact` if it says nothing else but a unit."""

    gas: str
    exact: bool


def fold(text: str) -> str:
    """Drop case, accents, subscripts and full-width forms."""
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char)).casefold()


def plain(text: str) -> str:
    """Fold, and turn each run of punctuation into one space."""
    return re.sub(r"[\W_]+", " ", fold(text)).strip()


def unit_in(text: str) -> str | None:
    """Return a key of `UNITS`, or the text of some other unit, or None."""
    found = list(_UNIT.finditer(fold(text)))
    if not found:
        return None
    return {"ppm": "ppm", "ppb": "ppb", "percent": "%", "ml": "ml/l"}.get(found[0].lastgroup or "", found[0][0])


def is_unit(text: str) -> bool:
    return bool(unit_in(text)) and not _FILLER.sub("", plain(_UNIT.sub("", fold(text)))).strip()


def is_unit_header(header: str) -> bool:
    return bool(re.fullmatch("(gas |result )?(units?|uom|unidad(es?)?|unites?|einheit|单位)", plain(header)))


def is_remark(header: str) -> bool:
    """Tell whether a column says who took a reading or what they made of it, rather than where it is from."""
    return bool(_REMARK.search(plain(_split_camel_case(header))))


def is_id(header: str) -> bool:
    """Tell whether a column's whole numbers are codes, and no quantity."""
    return bool(
        re.search(r"\b(id|no|nr|num|number|code|ref|numero|nummer|codigo)\b|编号", plain(_split_camel_case(header)))
    )


def is_other_date(header: str) -> bool:
    """Tell whether a column of dates says that they are not those of the samples."""
    return bool(re.search(_OTHER_DATE, plain(_split_camel_case(header))))


def beside_gas(header: str) -> str:
    """Return what a gas's header says besides the gas and its unit, in the user's own spelling."""
    kept = _FILLER.sub("", _GAS.sub("", _spaced(header))).split()
    spelling = {plain(word): word for word in re.findall(r"[^\W_]+", _split_camel_case(header))}
    return " ".join(spelling.get(word, word) for word in kept)


def changes_meaning(heading: str) -> bool:
    """Tell whether a heading over gas names makes them something other than ppm, as "Rate" and "% of total" do."""
    other = _words("rates?|ratios?|limits?|per day").search(plain(heading)) or _DERIVED_SIGN.search(fold(heading))
    return bool(other or unit_in(heading) not in (None, "ppm")) and not re.search(r"\d\s*%", heading)


def gases_in(text: str) -> set[str]:
    return {str(match.lastgroup) for match in _GAS.finditer(_spaced(text))}


@lru_cache(maxsize=4096)
def gas_name(header: str) -> GasName | None:
    """Read a header as a gas concentration. Rates, ratios, limits and sentences are none."""
    if len(header) > 120 or not re.search(r"[^\W\d]", header) or len(gases := gases_in(header)) != 1:
        return None
    if _DERIVED.search(_spaced(header)) or _DERIVED_SIGN.search(fold(header)):
        return None
    return GasName(gases.pop(), exact=not _FILLER.sub("", _GAS.sub("", _spaced(header))).strip())


def role_rank(role: str, header: str) -> int | None:
    """Return how well a header suits a role, 0 being best, or None."""
    words = plain(_split_camel_case(re.sub(r"\(.*\)|\[.*]", "", header[:120]).replace("º", "")))
    return next((rank for rank, pattern in enumerate(_ROLES[role]) if re.fullmatch(pattern, words)), None)


def _split_camel_case(text: str) -> str:
    return re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", text)


def _spaced(text: str) -> str:
    """Return a header's words without its unit."""
    words = plain(_UNIT.sub(" ", fold(_split_camel_case(text))))
    words = _CYRILLIC_FORMULA.sub(lambda formula: formula[0].translate(_LOOK_ALIKES), words)
    return re.sub("(?<=[a-z])(?=gehalt|konzentration)|(?<=[a-z0-9])(?=[一-鿿])|(?<=[一-鿿])(?=[a-z0-9])", " ", words)

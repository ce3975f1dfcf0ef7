"""What a column can hold, and its usual headers."""

import re
from dataclasses import dataclass

from chla.tables.vocabulary import normalised


@dataclass(frozen=True)
class Role:
    """What a column holds.

    Attributes:
        name: As --column spells it.
        patterns: Regular expressions for normalised headers, the most telling first.
        any_will_do: Whether to take the first of two columns that fit equally, as for a name.
    """

    name: str
    patterns: tuple[str, ...]
    any_will_do: bool = False

    def fits(self, header: str) -> bool:
        return bool(re.fullmatch("|".join(self.patterns), normalised(header)))

    def strictly(self, count: int = 1) -> "Role":
        """The role under its `count` most telling patterns only."""
        return Role(self.name, self.patterns[:count], self.any_will_do)


_SAMPLING = "(?:sample|sampled|sampling|samp|collection|collected|collect|col|visit|field|survey|obs|observation)"
# In other languages, 'of the sampling' follows a word or is joined to its front.
_OF_SAMPLING = (
    "(?:d[aeiou]l?a?)?"
    "(?:prel|prelevement|muestreo|muestra|coleta|colheita|amostragem|prelievo|campionamento|poboru|provetak(?:ing)?)"
)
_SAMPLING_S = "(?:proben?(?:ahme|nahme)?|entnahme|prov(?:tagnings|e)?|monster(?:name)?|bemonsterings|waarnemings?)"
_ZONE = r"(?:local|utc\d*|gmt\d*|z|[a-z]{1,2}[sd]t|[cwem]et|mes?z)?"
_FORMAT = r"(?:[dmy]{6,8})?(?:hh?mm(?:ss)?|24h?r?)?"
_NOT_SAMPLING = (
    "(?!.*(?:anal[iy]|receiv|report|lab|updat|modif|creat|enter|end|scene|chang|prep|filter|extract|valid|sat))"
)
_OF_PLACE = (
    "(?:decimal|dec|dd|gps|wgs84|site|station|sample|index|actual|location|monitoringlocation|activitylocation|geo"
    "|provets)?"
)
_IN_DEGREES = (
    "(?:measure|standardized|dd|ddm|dms|dec|decimal|deg|degrees?|wgs|wgs84|nad83|83|[nsew]|north|south|east|west"
    "|norte?|nord|su[dlr]|este?|ost|oeste|o[uv]est)*"
)
_PLACE = "(?:site|station|stn|sta|monitoring(?:location|site|station)|sampl(?:e|ing)(?:site|point|station|location))"
_GRID = r"(?:utm|nztm|nzmg|bng|osgb|mga|lv95|lv03|rd|coord|point|site|station)?\d*"
_NUMBER = "(?:id|identifier|code|no|nr|num|number)"

LATITUDE = Role(
    "lat",
    (
        "geometrylatitude",
        "lat|latitude",
        "(?:activitylocation|sample|actual)lat(?:itude)?(?:measure)?",
        "locationlatitudestandardized",
        f"{_OF_PLACE}(?:lat|latt?itude?|latitudine){_IN_DEGREES}|breite|breitengrad|breedtegraad|szerokoscgeograficzna",
    ),
)
LONGITUDE = Role(
    "lon",
    (
        "geometrylongitude",
        "lon|long|longitude",
        "(?:activitylocation|sample|actual)lon(?:g|gitude)?(?:measure)?",
        "locationlongitudestandardized",
        f"{_OF_PLACE}(?:lon|long|lng|longt?itude?|longitudine){_IN_DEGREES}|lange|langengrad|lengtegraad"
        "|dlugoscgeograficzna",
    ),
)
EASTING = Role(
    "easting",
    (
        "geometryx",
        f".*easting|{_GRID}(?:easting|east|rechtswert|ostwert){_GRID}m?",
        f"{_GRID}[xe](?:coord|coordinate)?{_GRID}",
    ),
)
NORTHING = Role(
    "northing",
    (
        "geometryy",
        f".*northing|{_GRID}(?:northing|north|hochwert|nordwert){_GRID}m?",
        f"{_GRID}y(?:coord|coordinate)?{_GRID}",
        f"{_GRID}n{_GRID}",
    ),
)
POINT = Role("position", ("wkt|wktgeom|geometry|geom|lat(?:itude)?lo?ng?(?:itude)?",), True)
CRS = Role("crs", ("epsg|epsgcode|crs|srid|coordinatesystem", ".*(?:hor|geodetic|coord).*datum(?:name)?"), True)

LAKE = Role(
    "lake",
    ("lake", "lakename|waterbody(?:name)?|reservoir(?:name)?|gewasser(?:name)?|see|lac|lago", "(?:lake|waterbody)id"),
    True,
)
SITE = Role(
    "site",
    (
        "site",
        f"{_PLACE}(?:name)?|locationname|messstellen?(?:name)?|estacion|sitio|stazione|meetpunt"
        f"|estacao|stanowisko|libellestation|vannlokalitetnavn|overvakningsstation|p[ou]nto{_OF_SAMPLING}",
        f"(?:{_PLACE}|location|messstellen?){_NUMBER}|codestation|meetpunt(?:code|identificatie)",
        "location|locality|point|.*samplingpointlabel|.*stations?(?:name?|namn|number)",
    ),
    True,
)
SITE_ALIASES = Role("aliases", ("othernames?|alias(?:es)?|alternat(?:e|ive)names?",), True)
SAMPLE_ID = Role(
    "sample_id", ("sampleid", f"sample(?:name|{_NUMBER})?", "(?:activity)+identifier|activityid|labid"), True
)

DATE = Role(
    "date",
    (
        f"(?:{_SAMPLING}date(?:time)?|date(?:time)?(?:of)?{_SAMPLING}|activitystartdate|sampledat){_ZONE}{_FORMAT}"
        f"|(?:date|fecha|data|tid){_OF_SAMPLING}|{_SAMPLING_S}dat(?:um|o)(?:zeit|uhrzeit)?",
        f"(?:date(?:and)?time|timestamp){_FORMAT}",
        f"date{_FORMAT}",
        "(?:date(?:and)?time|timestamp)utc",
        f"(?:date(?:and)?time|timestamp){_ZONE}",
        f"(?:start)?date{_ZONE}|(?:sampled|collected)(?:on|at)?",
        "datum(?:zeit|uhrzeit)?|fecha(?!.*anali).*|data(?:e?h?ora)?|dato|pvm",
        f"{_NOT_SAMPLING}(?:date.*|.*date(?:time)?)",
    ),
)
CLOCK = Role(
    "time",
    (
        f"(?:{_SAMPLING}time|time(?:of)?{_SAMPLING}|activitystarttime(?:time)?|sampletim){_ZONE}{_FORMAT}",
        f"time{_FORMAT}",
        f"(?:start|local|utc|gmt)?time(?:ofday)?{_ZONE}"
        f"|{_SAMPLING_S}?(?:uhrzeit|zeit|tijd|tid)|(?:hora|heure|ora|godzina)(?:{_OF_SAMPLING})?",
    ),
)
ZONE = Role("timezone", (".*timezone(?:code)?|tz|utcoffset|zeitbezug|zeitzone",), True)
YEAR = Role("year", (f"{_SAMPLING}?(?:year|yr|yyyy)|jahr|ano|annee|anno",))
MONTH = Role("month", (f"{_SAMPLING}?(?:month|mon|mo|mm)|monat|mes|mois|mese",))
DAY = Role("day", (f"{_SAMPLING}?(?:day|dd)|dayofmonth|tag|dia|jour|giorno",))
DAY_OF_YEAR = Role("day of year", ("doy|dayofyear|yearday|yday|sdy|julianday",), True)
HOUR = Role("hour", (f"(?:hour|hr|hh){_ZONE}|stunde",), True)
MINUTE = Role("minute", ("minutes?|min|mn",), True)

_LENGTH = "(?:in)?(?:[cm]?m|ft|feet|inches|meters?|metres?)?"
_DEPTH = "(?:tiefe|profundidade?|profondeur|profondita|diepte|djup|dyp|dybde|syvyys|glebokosc)"
DEPTH = Role(
    "depth",
    (
        f"(?:{_SAMPLING}depth|depth(?:of)?{_SAMPLING}|measurementdepth|sampledep){_LENGTH}"
        f"|(?:{_SAMPLING_S}{_DEPTH}|{_DEPTH}{_OF_SAMPLING}){_LENGTH}"
        "|activitydepthheightmeasure(?:measurevalue)?|activitydepth",
        "(?!.*(?:unit|uom|type|cat|code|class|zone|top|bottom|upper|lower|max|min|name|method))"
        "(?:.*sampl.*depth.*|depth.*(?:sampl|belowsurface|range|interval).*)",
        f"(?:depth|dep|z|wassertiefe|{_DEPTH}){_LENGTH}",
    ),
)
RESULT_DEPTH = Role("result depth", ("resultdepthheight(?:measure)+(?:value)?",), True)
TOP_DEPTH = Role(
    "top depth",
    (
        f"(?:sample)?(?:(?:top|upper|start|from|min)depth|depth(?:top|upper|start|from|min)){_LENGTH}"
        f"|(?:provets)?(?:min|ovre|obere){_SAMPLING_S}?{_DEPTH}{_LENGTH}|tiefevon{_LENGTH}"
        "|activitytopdepth(?:height)?measure(?:measurevalue)?",
    ),
    True,
)
DEPTH_UNIT = Role("depth_unit", (f"{_SAMPLING}?depth(?:units?|uom)",), True)
LAYER = Role(
    "layer",
    (
        "(?:sample|sampling|depth|water)?(?:layer|stratum|strata)|(?:activity)*relativedepth(?:name)?"
        "|activitydepthheightrelativedepthname|depth(?:category|cat|class|code|zone|type|name|desc|description|level)"
        "|(?:sample|sampling|collection)(?:type|method|position|level|zone|category)|activitytype(?:code)?|type"
        "|activitymedia(?:name)?|matrix|medium|position|level|(?:qa|qc|qaqc)type",
    ),
    True,
)

COMMENT = Role("comment", ("(?:sample|field|activity|result)?(?:comments?|notes?|remarks?)(?:text)?",), True)

PARAMETER = Role(
    "parameter",
    (
        "(?:result)?characteristic(?:name)?",
        "(?:parameter|param|analyte|variable|determinand|determinant|indicator|constituent|measurement|test|substance"
        "|(?:libelle|lblong)?parametre|parametro?|kenngrosse|observedproperty(?:determinand)?)"
        "(?:name|label|desc|description|code|id|shortname|longname|navn|omschrijving)?",
    ),
    True,
)
VALUE = Role(
    "value",
    (
        "resultmeasure(?:value)?",
        "(?:numeric|final|reported|measured?|data|sample|result|resultobserved|parameter)?(?:value|result)(?:numeric)?",
        "concentration|conc|measurement|reading|amount|(?:mess)?wert|valor|valeur|valore|resultat|resultado"
        "|(?:numerieke)?waarde|risultato|rsana|verdi|(?:mat)?varde|wynik",
    ),
)
UNIT = Role(
    "unit",
    (
        "(?:result|value|parameter|reporting|measurement|determinand)?(?:measure)*(?:units?|uom)(?:code|name|label|ofmeasure)?"
        "|einheit|unidad(?:es|e)?|unite|unita(?:dimisura)?|eenheid|(?:mat)?enhet",
    ),
)
QUALIFIER = Role(
    "qualifier",
    (
        "(?:result|value|lab|data|measure|qa|qc|quality)*(?:qualifiers?|qual|flags?|sign|symbol|operator|prefix|remark"
        "|cens?|censor|censored|censoring|detectioncondition|status|belowlimit|belowdetection|bdl|nondetect|detected|detect)"
        "(?:code|text|identifier|flag|notation|type)?|vorzeichen|signe|signo|segno|sinal|coderemarque|cdrqana"
        "|.*below(?:loq|lod)|(?:qc|qaqc|qf|dataquality)(?:code)?|(?:qa|quality)code",
    ),
)
STATISTIC = Role("statistic", ("(?:result)?(?:stat|statistic|statisticalbase)(?:code|name|type)?",))
FRACTION = Role("fraction", ("(?:result)?(?:sample|size)?fraction(?:text|name)?",))
_LIMIT = (
    "(?:(?:method|lower)?(?:detection|reporting|quantitation|quantification)+limit|limitof(?:detection|quantification)"
    "|mdl|lod|loq|dl|rl|mrl|pql|nachweisgrenze|bestimmungsgrenze|limite(?:de)?(?:detection|quantification))"
)
LIMIT = Role("limit", (f"(?:procedure|lab|result)?{_LIMIT}(?:measure)*(?:value|[ab]|[um]g(?:l|m3))?",))
LIMIT_UNIT = Role("limit_unit", (f"{_LIMIT}(?:measure)*(?:units?|uom)(?:code|[ab])?",))
LIMIT_TYPE = Role("type of limit", (f"{_LIMIT}type(?:name|[ab])?",))

#: The columns that say when, where and what, as against those that hold measurements.
DESCRIPTIVE = (LATITUDE, LONGITUDE, EASTING, NORTHING, LAKE, SITE, SAMPLE_ID, DATE, CLOCK, YEAR, MONTH, DAY, DEPTH)

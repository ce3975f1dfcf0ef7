"""A QGIS style. QGIS applies NAME.qml when it opens NAME.tif, and would otherwise show three layers as a photograph."""

from functools import cache

import numpy as np

from chla.maps.colours import HIGHEST, LOWEST, SHADES, along_scale, palette

# QGIS blends linearly between stops, so a log scale needs many.
_STOPS = (0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300)
_STYLE = """\
<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1"
                    classificationMin="{lowest}" classificationMax="{highest}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0"
                         minimumValue="{lowest}" maximumValue="{highest}">
{items}
          <rampLegendSettings useContinuousLegend="0"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
"""


@cache
def qgis_style() -> bytes:
    """The first band, in the quick looks' colours."""
    shades = (along_scale(np.array(_STOPS)) * (SHADES - 1)).round().astype(int)
    items = [
        f'{" " * 10}<item value="{stop}" label="{stop} mg/m3" color="#{palette()[3 * shade :][:3].hex()}" alpha="255"/>'
        for stop, shade in zip(_STOPS, shades, strict=True)
    ]
    return _STYLE.format(lowest=LOWEST, highest=HIGHEST, items="\n".join(items)).encode()

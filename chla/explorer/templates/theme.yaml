# Bokeh's defaults for every figure and input.
attrs:
  Widget:
    margin: 0
    sizing_mode: stretch_width
  Div:
    disable_math: true  # Dollar signs stay dollar signs.
  Column:
    sizing_mode: stretch_both
  Plot:
    outline_line_color: null
    toolbar_location: null
    sizing_mode: stretch_both
  Grid:
    grid_line_color: "#eef0f3"
  Title:
    text_font: &font system-ui, sans-serif
    text_font_size: 14px
    text_color: "#1d2329"
  Axis:
    axis_label_text_font: *font
    axis_label_text_font_size: 12px
    axis_label_text_font_style: normal
    axis_label_text_color: &muted "#59636e"
    major_label_text_font: *font
    major_label_text_font_size: 12px
    major_label_text_color: *muted
    axis_line_color: &line "#aab2bb"
    major_tick_line_color: *line
    major_tick_in: 0
    minor_tick_line_color: null
  Legend:
    label_text_font: *font
    label_text_font_size: 12px
    label_height: 15
    glyph_height: 15
    border_line_color: null
    background_fill_alpha: 0.7
    padding: 2
    margin: 2
    spacing: 2
  Text:
    text_font: {value: *font}
    text_font_size: 12px
  ScaleBar:
    location: bottom_left
    bar_length: 0.15
    padding: 5
    margin: 8
    label_standoff: 2
    title_standoff: 0
    background_fill_alpha: 0.85

<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1"
                    classificationMin="0.3" classificationMax="300.0">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0"
                         minimumValue="0.3" maximumValue="300.0">
          <item value="0.3" label="0.3 mg/m3" color="#440154" alpha="255"/>
          <item value="0.5" label="0.5 mg/m3" color="#481c6e" alpha="255"/>
          <item value="1" label="1 mg/m3" color="#433b83" alpha="255"/>
          <item value="2" label="2 mg/m3" color="#37588c" alpha="255"/>
          <item value="3" label="3 mg/m3" color="#30678d" alpha="255"/>
          <item value="5" label="5 mg/m3" color="#29798e" alpha="255"/>
          <item value="10" label="10 mg/m3" color="#20918c" alpha="255"/>
          <item value="20" label="20 mg/m3" color="#23a982" alpha="255"/>
          <item value="30" label="30 mg/m3" color="#35b778" alpha="255"/>
          <item value="50" label="50 mg/m3" color="#57c665" alpha="255"/>
          <item value="100" label="100 mg/m3" color="#95d73f" alpha="255"/>
          <item value="200" label="200 mg/m3" color="#dae218" alpha="255"/>
          <item value="300" label="300 mg/m3" color="#fde724" alpha="255"/>
          <rampLegendSettings useContinuousLegend="0"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>

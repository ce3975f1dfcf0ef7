{#- The parts of a real xfdumanifest.xml that say what a product is and holds. -#}
{% macro section(identifier) %}
  <metadataObject ID="{{ identifier }}" classification="DESCRIPTION" category="DMD">
   <metadataWrap mimeType="text/xml" vocabularyName="Sentinel-SAFE">
    <xmlData>
{{ caller() }}    </xmlData>
   </metadataWrap>
  </metadataObject>
{% endmacro -%}
<?xml version='1.0' encoding='UTF-8'?>
<xfdu:XFDU xmlns:xfdu="urn:ccsds:schema:xfdu:1" xmlns:sentinel-safe="http://www.esa.int/safe/sentinel/1.1" xmlns:gml="http://www.opengis.net/gml" xmlns:sentinel3="http://www.esa.int/safe/sentinel/sentinel-3/1.0" xmlns:olci="http://www.esa.int/safe/sentinel/sentinel-3/olci/1.0" version="esa/safe/sentinel/sentinel-3/olci/level-{{ product.settings.level }}/1.0">
 <informationPackageMap>
  <xfdu:contentUnit ID="packageUnit" unitType="Information Package" textInfo="SENTINEL-3 OLCI {{ 'Level 1 Earth Observation' if product.settings.level == 1 else 'Level 2 Water' }} Product from {{ source }}">
{% for file in files %}
   <xfdu:contentUnit ID="{{ file.identifier }}Unit" unitType="{{ 'Measurement' if file.name.startswith(('Oa', 'chl')) else 'Annotation' }} Data Unit">
    <dataObjectPointer dataObjectID="{{ file.identifier }}Data" />
   </xfdu:contentUnit>
{% endfor %}
  </xfdu:contentUnit>
 </informationPackageMap>
 <metadataSection>
{% call section("acquisitionPeriod") %}
     <sentinel-safe:acquisitionPeriod>
      <sentinel-safe:startTime>{{ start_time }}</sentinel-safe:startTime>
      <sentinel-safe:stopTime>{{ stop_time }}</sentinel-safe:stopTime>
     </sentinel-safe:acquisitionPeriod>
{% endcall %}
{% call section("platform") %}
     <sentinel-safe:platform>
      <sentinel-safe:nssdcIdentifier>{{ "2016-011A" if product.satellite == "A" else "2018-039A" }}</sentinel-safe:nssdcIdentifier>
      <sentinel-safe:familyName>Sentinel-3</sentinel-safe:familyName>
      <sentinel-safe:number>{{ product.satellite }}</sentinel-safe:number>
      <sentinel-safe:instrument>
       <sentinel-safe:familyName abbreviation="OLCI">Ocean Land Colour Instrument</sentinel-safe:familyName>
      </sentinel-safe:instrument>
     </sentinel-safe:platform>
{% endcall %}
{% call section("measurementFrameSet") %}
     <sentinel-safe:frameSet>
      <sentinel-safe:footPrint srsName="http://www.opengis.net/def/crs/EPSG/0/4326">
       <gml:posList>{{ footprint }}</gml:posList>
      </sentinel-safe:footPrint>
     </sentinel-safe:frameSet>
{% endcall %}
{% call section("generalProductInformation") %}
     <sentinel3:generalProductInformation>
      <sentinel3:productName>{{ product_name }}</sentinel3:productName>
      <sentinel3:productType>{{ product.product_type }}</sentinel3:productType>
      <sentinel3:timeliness>NT</sentinel3:timeliness>
      <sentinel3:baselineCollection>{{ product.settings.collection }}</sentinel3:baselineCollection>
      <sentinel3:creationTime>{{ product.created.strftime("%Y%m%dT%H%M%S") }}</sentinel3:creationTime>
     </sentinel3:generalProductInformation>
{% endcall %}
{% call section("olciProductInformation") %}
     <olci:olciProductInformation>
      <olci:imageSize>
       <sentinel3:rows>{{ product.swath.rows }}</sentinel3:rows>
       <sentinel3:columns>{{ product.swath.columns }}</sentinel3:columns>
      </olci:imageSize>
      <olci:samplingParameters>
{% for name, step in {"alTimeSampling": orbit.ROW_MICROSECONDS, "alSpatialSampling": orbit.ALONG_M, "acSpatialSampling": orbit.ACROSS_M}.items() %}
       <olci:{{ name }}>{{ step * product.swath.binning }}</olci:{{ name }}>
{% endfor %}
       <olci:rowsPerTiePoint>1</olci:rowsPerTiePoint>
       <olci:columnsPerTiePoint>{{ product.swath.tie_step }}</olci:columnsPerTiePoint>
      </olci:samplingParameters>
      <olci:bandDescriptions bands="{{ product.bands | length }}">
{% for number in product.bands %}
       <sentinel3:band name="Oa{{ '%02d' % number }}">
        <sentinel3:centralWavelength>{{ '%g' % olci.centre_nm[number - 1][0] }}</sentinel3:centralWavelength>
        <sentinel3:bandwidth>{{ '%g' % olci.width_nm[number - 1][0] }}</sentinel3:bandwidth>
       </sentinel3:band>
{% endfor %}
      </olci:bandDescriptions>
     </olci:olciProductInformation>
{% endcall %}
 </metadataSection>
 <dataObjectSection>
{% for file in files %}
  <dataObject ID="{{ file.identifier }}Data">
   <byteStream mimeType="application/x-netcdf" size="{{ file.size }}">
    <fileLocation locatorType="URL" href="./{{ file.name }}" />
    <checksum checksumName="MD5">{{ file.md5 }}</checksum>
   </byteStream>
  </dataObject>
{% endfor %}
 </dataObjectSection>
</xfdu:XFDU>

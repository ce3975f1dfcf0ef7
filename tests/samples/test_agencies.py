"""Three made-up results, laid out as different countries and portals do: one measured, one a limit, one too deep."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

PLACE = {",": "47.5,8.25", ";": "47,5;8,25"}
SHEETS = {
    "France, long": """
code_station;libelle_station;latitude;longitude;date_prelevement;heure_prelevement;date_maj_analyse;profondeur;\
code_parametre;libelle_parametre;resultat;code_unite;symbole_unite;code_remarque;limite_quantification
01;Centre;@;2021-04-03;10:30:00;2022-01-01;0,5;1439;Chlorophylle a;12,5;133;µg/L;1;0,8
01;Centre;@;2021-04-25;15:00:00;2022-01-01;0,5;1439;Chlorophylle a;0,8;133;µg/L;10;0,8
01;Centre;@;2021-04-25;15:00:00;2022-01-01;15;1439;Chlorophylle a;3;133;µg/L;1;0,8
""",
    "France, wide": """
Station;Latitude;Longitude;Date et heure;Profondeur de prélèvement (m);Chlorophylle a (µg/L)
Centre;@;03/04/2021 10h30;0,5;12,5
Centre;@;25/04/2021 15h00;0,5;< 0,8
Centre;@;25/04/2021 15h00;15;3
""",
    "Spain": """
Punto de muestreo;Latitud;Longitud;Fecha de análisis;Fecha de muestreo;Hora de muestreo;Profundidad de la muestra;\
Clorofila a (mg/m³)
Centre;47.5º;8º 15' E;01/01/2022;03/04/2021;10:30;Superficie;12,5
Centre;47.5º;8º 15' E;01/01/2022;25/04/2021;15:00;0,5;<0,8
Centre;47.5º;8º 15' E;01/01/2022;25/04/2021;15:00;15;3
""",
    "Brazil": """
Estação;Latitude;Longitude;Data da coleta;Hora da coleta;Profundidade da coleta (m);Parâmetro;Sinal;Valor;Unidade
Centre;@;03/04/2021;10:30;0,3;Clorofila-a;;12,5;µg/L
Centre;@;25/04/2021;15:00;0,3;Clorofila-a;<;0,8;µg/L
Centre;@;25/04/2021;15:00;15;Clorofila-a;;3;µg/L
""",
    "Italy": """
Stazione;Latitudine;Longitudine;Data prelievo;Ora prelievo;Profondità prelievo;Parametro;Segno;Valore;Unità di misura
Centre;@;03/04/2021;10.30;0;Clorofilla a;=;0,0125;mg/l
Centre;@;25/04/2021;15.00;0;Clorofilla a;<;0,0008;mg/l
Centre;@;25/04/2021;15.00;15;Clorofilla a;=;0,003;mg/l
""",
    "Netherlands": """
MEETPUNT_IDENTIFICATIE;LAT;LON;WAARNEMINGDATUM;WAARNEMINGTIJD (MET/CET);BEMONSTERINGSDIEPTE (cm);PARAMETER_CODE;\
LIMIETSYMBOOL;NUMERIEKEWAARDE;EENHEID_CODE
Centre;@;03-04-2021;10:30:00;100;CHLFa;;12,5;ug/l
Centre;@;25-04-2021;15:00:00;100;CHLFa;<;0,8;ug/l
Centre;@;25-04-2021;15:00:00;1500;CHLFa;;3;ug/l
""",
    "Germany, signs before their numbers": """
Messstelle;Breite;Länge;Probenahmedatum;Uhrzeit;Probetiefe [m];Vorzeichen;TP [mg/l];Vorzeichen;Chlorophyll-a [µg/l]
Centre;@;03.04.2021;10:30;0-6;<;0,005;;12,5
Centre;@;25.04.2021;15:00;0,5;;0,02;<;0,8
Centre;@;25.04.2021;15:00;15;;0,02;;3
""",
    "Austria, signs under no header": """
Messstelle;Breite;Länge;Datum;Zeit;Tiefe;;TP [mg/l];;Chlorophyll-a [µg/l]
Centre;@;03.04.2021;10:30;0;<;0,005;;12,5
Centre;@;25.04.2021;15:00;0;;0,02;<;0,8
Centre;@;25.04.2021;15:00;15;;0,02;;3
""",
    "Sweden": """
Övervakningsstation;Latitud;Longitud;Provdatum;Provtid;Min provdjup (m);Max provdjup (m);Kfyll (µg/l)
Centre;@;2021-04-03;10:30;0;8;12,5
Centre;@;2021-04-25;15:00;0,5;0,5;<0,8
Centre;@;2021-04-25;15:00;15;15;3
""",
    "Sweden's marine archive": """
Stationsnamn;Provtagningsdatum (start);Provtagningstid (start);Provtagningsdatum (slut);Provets latitud (DM);\
Provets longitud (DM);Provets latitud (DD);Provets longitud (DD);Provets övre djup;Provets nedre djup;Parameter;\
Mätvärde;Mätenhet
Centre;2021-04-03;10:30;2021-04-04;47 30.00;8 15.00;@;0;10;Chlorophyll-a;12,5;ug/l
Centre;2021-04-25;15:00;;47 30.00;8 15.00;@;0;10;Chlorophyll-a;<0,8;ug/l
Centre;2021-04-25;15:00;;47 30.00;8 15.00;@;10;20;Chlorophyll-a;3;ug/l
""",
    "WQX 2, joined with its stations": """
MonitoringLocationName,ActivityStartDate,ActivityStartTime.Time,ActivityLocation.LatitudeMeasure,\
ActivityLocation.LongitudeMeasure,LatitudeMeasure,LongitudeMeasure,ActivityRelativeDepthName,CharacteristicName,\
ResultMeasureValue,MeasureQualifierCode
Centre,2021-04-03,10:30:00,@,47,8,,Chlorophyll a,12.5,DI
Centre,2021-04-25,15:00:00,,,@,,Chlorophyll a,0.8,BRL
Centre,2021-04-25,15:00:00,,,@,Bottom,Chlorophyll a,3,
""",
    "Norway": """
Vannlokalitet_navn;Lat;Lon;Tid_provetak;Øvre_dyp;Nedre_dyp;Parameter_navn;Operator;Verdi;Enhet
Centre;@;2021-04-03 10:30:00;0;10;Klorofyll a;=;12,5;µg/l
Centre;@;2021-04-25 15:00:00;0;10;Klorofyll a;<;0,8;µg/l
Centre;@;2021-04-25 15:00:00;15;15;Klorofyll a;=;3;µg/l
""",
    "Finland": """
Paikan nimi;Leveysaste;Pituusaste;Näytteenottoaika;Näytesyvyys;Suure;Lippu;Tulos;Yksikkö
Centre;@;3.4.2021 10:30;0,0-2,0;Klorofylli-a;;12,5;µg/l
Centre;@;25.4.2021 15:00;0,0-2,0;Klorofylli-a;L;0,8;µg/l
Centre;@;25.4.2021 15:00;15;Klorofylli-a;;3;µg/l
""",
    "Poland": """
Stanowisko;Szerokość geograficzna;Długość geograficzna;Data poboru;Godzina;Głębokość [m];Chlorofil a [µg/dm3]
Centre;@;2021.04.03;10:30;1;12,5
Centre;@;2021.04.25;15:00;1;<0,8
Centre;@;2021.04.25;15:00;15;3
""",
    "England, with remarks": """
Site,Latitude,Longitude,Date,Time (BST),Depth,Chlorophyll (ug/l),Remark
Centre,@,03-Apr-21,10:30,0.2,12.5,Taken below the weir; less than usual wind
Centre,@,25-Apr-21,15:00,0.2,0.8,Below detection limit
Centre,@,25-Apr-21,15:00,15,3,
""",
    "Japan, dates": """
site,lat,lon,date,time,depth,Chl-a (μg/L)
Centre,@,2021年4月3日,10:30,0.5,12.5
Centre,@,2021年4月25日,15:00,0.5,\uff1c0.8
Centre,@,2021年4月25日,15:00,15,3
""",
    "WQX 3, where few activities have a position": """
Location_Identifier,Location_Name,Location_Latitude,Location_Longitude,Location_LatitudeStandardized,\
Location_LongitudeStandardized,ActivityLocation_Latitude,ActivityLocation_Longitude,Activity_StartDate,\
Activity_StartTime,Activity_StartTimeZone,Activity_ActivityRelativeDepth,Result_Characteristic,Result_Measure,\
Result_MeasureUnit,Result_MeasureQualifierCode
X-1,Centre,47,8,47,8,@,2021-04-03,09:30:00,UTC,Surface,Chlorophyll a,12.5,ug/L,
X-2,Centre,@,@,,,2021-04-25,14:00:00,UTC,Surface,Chlorophyll a - Phytoplankton (suspended),0.8,ug/L,J;U
X-2,Centre,@,@,,,2021-04-25,14:00:00,UTC,Near Bottom,Chlorophyll a,3,ug/L,
""",
}


@pytest.mark.parametrize("agency", SHEETS)
def test_each_layout_gives_the_same_samples_without_an_option(read, agency):
    text = SHEETS[agency]

    samples = read(text.replace("@", PLACE[";" if ";" in text[:30] else ","]))

    assert samples[["site", "chla_below_limit"]].values.tolist() == [["Centre", False], ["Centre", True]]
    assert samples["time"].tolist() == [pd.Timestamp("2021-04-03 09:30Z"), pd.Timestamp("2021-04-25 14:00Z")]
    assert_allclose(samples[["lat", "lon", "chla"]], [[47.5, 8.25, 12.5], [47.5, 8.25, 0.8]])
    (reason,) = samples.attrs["left_out"].values()
    assert "deep" in reason or "bottom" in reason

<?xml version="1.0"?>
<opencv_storage><cascade><stageType>BOOST</stageType><featureType>HAAR</featureType><height>22</height><width>20</width><featureParams><maxCatCount>0</maxCatCount></featureParams>
<stages><_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 0 -0.00972</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 1 0.00573 -1 -2 2 -0.01223</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 3 0.00595</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 4 0.02120</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 5 -0.00111 -1 -2 6 -0.01605</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 7 0.01327</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 8 -0.00955</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 9 -0.00105 -1 -2 10 0.00937</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 11 0.00084</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 12 -0.00663</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 13 0.02324 -1 -2 14 0.01711</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 15 0.01167</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 16 0.01172</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 17 -0.01457 -1 -2 18 0.00675</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 19 -0.00266</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 20 -0.00719</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 21 -0.00778 -1 -2 22 0.00841</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 23 0.00728</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 24 0.01986</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 25 0.00159 -1 -2 26 -0.01158</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 27 -0.00710</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 28 0.00386</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 29 0.02194 -1 -2 30 -0.00031</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 31 0.00986</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
<_><stageThreshold>-0.1</stageThreshold><weakClassifiers><_><internalNodes>0 -1 32 0.00191</internalNodes><leafValues>0.6 -0.4</leafValues></_><_><internalNodes>1 0 33 -0.00256 -1 -2 34 -0.01348</internalNodes><leafValues>-0.3 0.5 -0.2</leafValues></_><_><internalNodes>0 -1 35 -0.00703</internalNodes><leafValues>-0.45 0.55</leafValues></_></weakClassifiers></_>
</stages><features><_><rects><_>10 1 6 8 -1.</_><_>10 1 3 4 2.</_><_>11 2 3 4 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>8 2 4 4 -1.</_><_>8 2 2 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 1 8 8 -1.</_><_>9 1 4 4 2.</_><_>10 2 4 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 1 6 8 -1.</_><_>9 1 3 8 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>11 2 8 8 -1.</_><_>11 2 4 4 2.</_><_>12 3 4 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 1 4 6 -1.</_><_>11 1 2 6 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>8 1 8 8 -1.</_><_>8 1 4 4 2.</_><_>9 2 4 4 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>9 2 8 4 -1.</_><_>9 2 4 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 3 6 4 -1.</_><_>9 3 3 2 2.</_><_>10 4 3 2 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>8 2 4 8 -1.</_><_>8 2 2 8 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>10 3 4 6 -1.</_><_>10 3 2 3 2.</_><_>11 4 2 3 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 1 4 6 -1.</_><_>11 1 2 6 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 2 4 6 -1.</_><_>11 2 2 3 2.</_><_>12 3 2 3 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>11 0 6 6 -1.</_><_>11 0 3 6 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 3 8 4 -1.</_><_>11 3 4 2 2.</_><_>12 4 4 2 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 1 8 8 -1.</_><_>9 1 4 8 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>11 0 6 6 -1.</_><_>11 0 3 3 2.</_><_>12 1 3 3 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 2 4 8 -1.</_><_>9 2 2 8 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 3 4 6 -1.</_><_>9 3 2 3 2.</_><_>10 4 2 3 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>10 1 6 4 -1.</_><_>10 1 3 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>10 3 6 8 -1.</_><_>10 3 3 4 2.</_><_>11 4 3 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 3 8 6 -1.</_><_>9 3 4 6 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>9 3 6 8 -1.</_><_>9 3 3 4 2.</_><_>10 4 3 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>10 3 4 6 -1.</_><_>10 3 2 6 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 0 4 8 -1.</_><_>9 0 2 4 2.</_><_>10 1 2 4 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>9 1 6 8 -1.</_><_>9 1 3 8 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 1 8 8 -1.</_><_>11 1 4 4 2.</_><_>12 2 4 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>9 0 8 6 -1.</_><_>9 0 4 6 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>10 0 6 6 -1.</_><_>10 0 3 3 2.</_><_>11 1 3 3 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 1 4 4 -1.</_><_>11 1 2 4 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 2 4 4 -1.</_><_>11 2 2 2 2.</_><_>12 3 2 2 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>9 1 8 6 -1.</_><_>9 1 4 6 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>8 3 8 4 -1.</_><_>8 3 4 2 2.</_><_>9 4 4 2 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>10 2 4 8 -1.</_><_>10 2 2 8 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>11 3 8 4 -1.</_><_>11 3 4 2 2.</_><_>12 4 4 2 2.</_></rects><tilted>0</tilted></_>
<_><rects><_>11 2 4 8 -1.</_><_>11 2 2 8 2.</_></rects><tilted>0</tilted></_>
</features></cascade></opencv_storage>

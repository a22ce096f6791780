description: DIC-OCSVM as Deng and Tian published it. Its limits give many false alarms; for a plant, use dic-ocsvm.
features: [standardize, {dica: {lags: 2, dominant: 0.3}}]
detector: {ocsvm: {nu: 0.1}}
calibration: none
false_alarms: 0.05 # a 95% kernel-density limit for each block, from the training rows
alarm: {exceedances: 6, window: 6}
isolation: {hyperplane_similarity: {centred: false, bounded: false, threshold: 0}}

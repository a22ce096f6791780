description: He, Ren and Si's method as published, with its own limits. For reproducing it; use mi-block-pca on a plant.
features: [standardize, {mi_blocks: {rule: spe, variance: 0.85}}]
detector: {pca: {variance: 0.85, statistics: [SPE]}}
fusion: {bayes: {average: probability}}
calibration: none
isolation: {lars: {statistic: block, refit: false}}

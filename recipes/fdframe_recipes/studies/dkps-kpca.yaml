description: Liu, Yan, Lin and Zhang's kernel width by bisection, against their enumeration, their neural network and PCA.
notes:
  - Tennessee Eastman is simulated. The authors ran their own simulation, which cannot be had; these are the public runs.
  - We know their tables only through their text, so the choice of nine faults is ours.
  - The neural network is not rebuilt. Its stated width, 308, is taken as given.
  - >-
    The few false alarms of a small width are those of a blind detector. fdframe refuses to fit one, so the smallest
    widths stand among the failed cells. With the two normal runs swapped, the published search ends at such a width,
    and dkps-kpca-paper fails with that reason.
recipes:
  - {recipe: dkps-kpca-paper, datasets: [searched, searched with runs swapped]}
  - {recipe: dkps-kpca, datasets: [searched, searched with runs swapped]}
  - name: published PCA
    recipe: {features: [standardize], detector: {pca: {variance: 0.85}}, calibration: none, false_alarms: 0.05}
    datasets: [given widths]
  - name: KPCA
    recipe: &kpca {features: [standardize], detector: {kpca: {spe: span, confidence: 0.95}}, calibration: none}
    grid: {detector.kpca.width: [125, 308, 312, 500, 1500]}
    datasets: [given widths]
  - name: trial
    recipe: *kpca
    grid: {detector.kpca.width: [1, 250, 312, 375, 500, 1000, 2000]}
    datasets: [validation run]
  - name: enumerated
    recipe: *kpca
    grid: {detector.kpca.width: {first: 10, last: 2000, step: 10}}
    datasets: [enumeration]
datasets:
  - {name: searched, dataset: {tennessee: {training: [long, short], faults: &nine [1, 2, 4, 6, 7, 13, 14, 17, 18]}}}
  - {name: searched with runs swapped, dataset: {tennessee: {training: [short, long], faults: *nine}}}
  - {name: given widths, dataset: {tennessee: {faults: *nine}}}
  - {name: validation run, dataset: {tennessee: {faults: [0]}}}
  - {name: enumeration, dataset: {tennessee: {faults: *nine}}}
metrics: [errors, fit_seconds]
stated:
  - what: False alarms at the search's trials
    paper: 0% at 1, 1.979% at 500, 7.083% at 1000, 11.875% at 2000, and from 0.5% to 1% at 312
    recipe: [trial (width=1), trial (width=500), trial (width=1000), trial (width=2000), trial (width=312)]
    dataset: validation run
    metric: false_alarms
    remark: It reproduces. The width 1 is refused, as it cannot tell normal rows from faults.
  - {what: "Wrong rows on fault 14, at the width that bisection finds", paper: 0.1042% at 312,
     recipe: dkps-kpca-paper, dataset: searched, case: fault 14, metric: errors, remark: It reproduces.}
  - what: Wrong rows on fault 14, over the enumeration
    paper: at most 83.33%, and 0.1042% from 220 to 320 and from 480 to 510
    recipe: [enumerated (width=10), enumerated (width=220), enumerated (width=320), enumerated (width=480), enumerated (width=510)]
    dataset: enumeration
    case: fault 14
    metric: errors
    remark: The best widths reproduce. 83.33% is every faulty row missed, by widths that are refused here as blind.
  - what: Wrong rows on all faults
    paper: 312 and the network's 308 are alike, and better than 125, 500, 1500 and PCA
    recipe: [KPCA (width=312), KPCA (width=308), KPCA (width=125), KPCA (width=500), KPCA (width=1500), published PCA]
    dataset: given widths
    metric: errors
    remark: It reproduces, though 500 is next to as good. 125 is refused as blind.
  - {what: Time to find the width, paper: far less than the neural network takes, recipe: dkps-kpca-paper,
     dataset: searched, metric: fit_seconds, remark: "Not compared, since the network is not rebuilt."}

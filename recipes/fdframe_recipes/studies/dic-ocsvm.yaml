description: Deng and Tian's one-class SVMs on dynamic independent components, against their two baselines.
notes:
  - Tennessee Eastman is simulated.
  - The paper gives no false alarm rate, lag, nu, gamma or component count, so those settings are ours.
  - >-
    With its limits, taken from the training rows, the methods stand at very unequal false alarm rates. Compare them
    at the equal rate, or through the calibrated recipes.
  - The paper does not name its library's eight faults. We take 1, 2, 4, 5, 6, 7, 8 and 10.
recipes:
  - dic-ocsvm-paper
  - {name: published IC-OCSVM, recipe: ic-ocsvm, settings: &own {calibration: none, false_alarms: 0.05}}
  - {name: published OCSVM, recipe: ocsvm, settings: *own}
  - dic-ocsvm
  - ic-ocsvm
  - ocsvm
datasets:
  - {name: long training, dataset: tennessee}
  - {name: short training, dataset: {tennessee: {training: short}}}
  - {name: nine harder faults, dataset: {tennessee: {faults: [4, 5, 10, 11, 16, 17, 19, 20, 21]}}}
  - {name: library of eight, dataset: {tennessee: {faults: [1, 2, 4, 5, 6, 7, 8, 10], library: true}}}
consecutive: 6
diagnosed_rows: 200
stated:
  - what: Delay on fault 21, to the first of six exceedances in a row
    paper: 224 rows for DIC, 265 for IC and 452 for OCSVM (samples 385, 426 and 613)
    recipe: &three [dic-ocsvm-paper, published IC-OCSVM, published OCSVM]
    dataset: long training
    case: fault 21
    metric: delay
    remark: Only OCSVM's reproduces. The others move with ICA's seed, and DIC's many false alarms cut its delay short.
  - {what: Detection of the nine harder faults, paper: DIC is best, recipe: *three, dataset: nine harder faults, metric: detection,
     remark: "It reproduces, and holds at an equal rate too."}
  - {what: The false alarms that this takes, paper: not stated, recipe: *three, dataset: nine harder faults, metric: false_alarms}
  - {what: "Detection of fault 3, which is like 9 and 15", paper: all fail, recipe: *three, dataset: long training,
     case: fault 3, metric: detection, remark: "It reproduces: each is little above the method's false alarms."}
  - {what: The best match in a library of eight, paper: fault 1 matches itself best, recipe: dic-ocsvm-paper,
     dataset: library of eight, case: fault 1, metric: best_match, remark: It reproduces.}

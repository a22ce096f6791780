description: Every detection recipe on every plant, with 1% false alarms asked.
notes:
  - SKAB, the wells, Petrobras and the quiet pump are real. All the other plants are simulated.
  - Each of the wells' events comes last, so a mere clock would do well there. Read them beside the quiet windows.
  - Isolation forest and LOF are scikit-learn's, and MCD and KNN PyOD's. Their limits are calibrated as ours are.
  - >-
    Where held-out rows meet a new load, a score that levels off gets a limit that it can never pass. fdframe refuses
    such a model, and its cells fail.
  - The recipes that end in -paper keep their own limits, and stand in the papers' studies.
recipes:
  - default
  - pca
  - dpca
  - cva
  - kpca
  - ocsvm
  - ic-ocsvm
  - per-mode
  - mi-block-pca
  - dic-ocsvm
  - dkps-kpca
  - {name: isolation forest, recipe: {detector: sklearn_isolation_forest}}
  - lof
  - pyod-mcd
  - pyod-knn
datasets:
  - {name: tennessee long, dataset: tennessee}
  - {name: tennessee short, dataset: {tennessee: {training: short}}}
  - skab
  - wells
  - petrobras
  - batadal
  - cracker
  - {name: quiet cracker, dataset: {quiet-windows: {plant: cracker}}}
  - {name: quiet pump, dataset: {quiet-windows: {plant: pump}}}
  - {name: quiet water, dataset: {quiet-windows: {plant: water}}}
  - {name: load steps with a bias, dataset: load-steps}
  - {name: load steps with a ramp, dataset: {load-steps: {fault: ramp}}}
  - {name: load steps with three biases, dataset: {load-steps: {fault: three_tags}}}
  - demo-boiler
  - three-loads
  - reheater
  - grouped-variables
  - kiln
false_alarms: 0.01
consecutive: 3
time_limit: 60

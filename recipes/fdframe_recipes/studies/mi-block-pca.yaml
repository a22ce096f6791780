description: He, Ren and Si's blocks by mutual information, with LARS isolation, against one PCA of all tags.
notes:
  - All the data is simulated.
  - >-
    The paper's reheater data cannot be had, and we know none of its numbers. The grouped variables and the reheater
    are stand-ins that follow its descriptions, so nothing here is a reproduction of its figures.
  - Its rule for the number of blocks always favours more of them, so mi-block-pca chooses by modularity instead.
recipes:
  - mi-block-pca-paper
  - mi-block-pca
  - name: one PCA with SPE
    recipe: {features: [standardize], detector: {pca: {variance: 0.85, statistics: [SPE]}}, calibration: none, isolation: rbc}
  - pca
datasets:
  - grouped-variables
  - {grouped-variables: {nonlinear: true}}
  - reheater
  - {tennessee: {tags: 33}}
seeds: [0, 1, 2, 3, 4]
stated:
  - {what: A step on one variable, paper: found, recipe: &both [mi-block-pca-paper, mi-block-pca],
     dataset: grouped-variables, case: step, metric: detection}
  - {what: A ramp on one variable, paper: found, recipe: *both, dataset: grouped-variables, case: ramp, metric: detection}
  - {what: The variable to blame, paper: isolated, recipe: *both, dataset: grouped-variables, metric: exact_isolation}
  - {what: A reheater's faulty tubes, paper: isolated, recipe: *both, dataset: reheater, metric: isolation}

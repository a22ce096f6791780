description: Liu, Liu, Liu, Li and Sun's improved hill climbing, against HC, MI&HC and SHC, and its kiln diagnosis.
notes:
  - All rows are simulated. The paper's kiln data cannot be had, and of Car only the edges are known.
  - The paper does not spell out SHC. Ours is a guess, so beating it reproduces nothing.
  - Wrong edges are counted between equivalence classes, which is stricter than the paper's count of arrows.
  - Columns are shuffled unless a name says causal order, which gives IHC the edges' directions.
recipes:
  - {recipe: ihc-bn-paper, datasets: &networks [asia, car, alarm, alarm in causal order]}
  - {name: HC, recipe: ihc-bn, settings: {isolation.bn_posterior.learner: hc}, datasets: *networks}
  - {name: MI&HC, recipe: ihc-bn, settings: {isolation.bn_posterior.learner: mi_hc}, datasets: *networks}
  - {name: SHC, recipe: ihc-bn, settings: {isolation.bn_posterior.learner: shc}, datasets: *networks}
  - {recipe: ihc-bn, datasets: *networks}
  - name: ihc-bn-paper on T
    recipe: ihc-bn-paper
    settings: &kiln {isolation.bn_posterior.target: T, isolation.bn_posterior.causes: [M, C, B]}
    datasets: &kilns [kiln, kiln with causes hidden]
  - {name: ihc-bn on T, recipe: ihc-bn, settings: *kiln, datasets: *kilns}
datasets:
  - {name: asia, dataset: {network: {name: asia, rows: &sizes [3000, 5000, 7000, 9000, 11000]}}}
  - {name: car, dataset: {network: {name: car, rows: *sizes}}}
  - {name: alarm, dataset: {network: {name: alarm, rows: 2000}}}
  - {name: alarm in causal order, dataset: {network: {name: alarm, rows: 2000, shuffled: false}}}
  - kiln
  - {name: kiln with causes hidden, dataset: kiln, hide: [M, C, B]}
seeds: [0, 1, 2, 3, 4]
metrics: [wrong_edges, root_cause, fit_seconds]
diagnosed_rows: 1
stated:
  - {what: Wrong edges on Asia, paper: "IHC has the fewest, then SHC, MI&HC and HC",
     recipe: &four [ihc-bn-paper, SHC, MI&HC, HC], dataset: asia, metric: wrong_edges,
     remark: IHC's lead is slight. The order of the others does not reproduce.}
  - {what: Wrong edges on Car, paper: the same order, recipe: *four, dataset: car, metric: wrong_edges,
     remark: IHC's lead reproduces. The order of the others does not.}
  - {what: Time on Asia, paper: IHC is the fastest, recipe: *four, dataset: asia, metric: fit_seconds,
     remark: "It does not reproduce: IHC's tests cost more than they save."}
  - {what: "Wrong edges on Alarm, in causal order", paper: "3: two missing and one reversed", recipe: ihc-bn-paper,
     dataset: alarm in causal order, metric: wrong_edges, remark: The count reproduces.}
  - {what: "Wrong edges on Alarm, shuffled", paper: the same, recipe: [ihc-bn-paper, ihc-bn], dataset: alarm,
     metric: wrong_edges, remark: It does not reproduce. IHC comes near the stated figure only in causal order.}
  - {what: "The kiln's root cause, from one row", paper: over 80%, recipe: [ihc-bn-paper on T, ihc-bn on T],
     dataset: kiln with causes hidden, metric: root_cause,
     remark: "It does not reproduce as published: with T as the only evidence, every high T gets the same answer."}

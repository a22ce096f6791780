description: Weighted competitive agglomeration as published. It loses small classes as the tags grow; prefer ca-s.
features: [standardize]
clustering: {ca_s: {most: 10, iterations: 30, eta: 1.3, tau: 10, smallest: 7}}

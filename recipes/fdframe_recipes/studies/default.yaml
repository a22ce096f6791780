description: The default recipe on every plant, beside two textbook methods, with 1% false alarms asked.
notes:
  - SKAB, the wells, Petrobras and the quiet pump are real. All the other plants are simulated.
  - All these plants were in view while the default was designed, so its figures on them are optimistic.
  - Each of the wells' events comes last, so a mere clock would do well there. Read them beside the quiet windows.
recipes: [default, pca]
datasets:
  - {name: tennessee short, dataset: {tennessee: {training: short}}}
  - {name: tennessee both, dataset: {tennessee: {training: [short, long]}}}
  - {name: tennessee upset, dataset: {tennessee: {training: short, upsets: 5}}}
  - skab
  - batadal
  - {name: quiet cracker, dataset: {quiet-windows: {plant: cracker}}}
  - {name: quiet pump, dataset: {quiet-windows: {plant: pump}}}
  - {name: quiet water, dataset: {quiet-windows: {plant: water}}}
  - {name: load steps with a bias, dataset: {load-steps: {plants: 96}}}
  - {name: load steps with a ramp, dataset: {load-steps: {plants: 96, fault: ramp}}}
  - {name: load steps with three biases, dataset: {load-steps: {plants: 96, fault: three_tags}}}
  - {name: load steps with no fault, dataset: {load-steps: {plants: 96, fault: none}}}
  - wells
  - petrobras
metrics: [detection, false_events, f1, delay, events_found]
consecutive: 3

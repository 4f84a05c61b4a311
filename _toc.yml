format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: notebooks/quickstart
        title: Quickstart
  - caption: Fixed-budget DQN
    chapters:
      - file: notebooks/state_design
      - file: notebooks/action_design
      - file: notebooks/pretraining
      - file: notebooks/pretraining_dependence
      - file: notebooks/uci_comparison
      - file: notebooks/exact_replay
      - file: notebooks/label_column
      - file: notebooks/oracle_check
      - file: notebooks/cost
  - caption: Batch
    chapters:
      - file: notebooks/balq_mushroom
      - file: notebooks/balq_ablation
  - caption: Beyond the papers
    chapters:
      - file: notebooks/pacer
      - file: notebooks/regression_and_learners
      - file: notebooks/your_own_data
      - file: notebooks/your_own_strategy
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/toolkit
      - file: book/files
      - file: book/tables
      - file: book/labeller
      - file: book/data
      - file: book/formats
      - file: book/departures
      - file: book/bibliography
      - file: book/status

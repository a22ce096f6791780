description: Canonical variate analysis, which watches the states that predict the next rows.
detector: {cva: {lags: 2}}

# Cases for `promtool test rules`. Each has a server that must raise its alert, and a time or a server that must not.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a server that stays down
    interval: 1m
    input_series:
      - {series: 'up{job="walnut",instance="bad"}', values: 1 0x10}
      - {series: 'up{job="walnut",instance="good"}', values: 1x4 0 1x5}
    alert_rule_test:
      - {alertname: WalnutDown, eval_time: 5m}
      - alertname: WalnutDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: walnut, instance: bad, severity: critical}
            exp_annotations: {summary: The server does not answer.}

  - name: the server's errors and not the clients'
    interval: 1m
    input_series:
      - {series: 'walnut_requests_total{instance="bad",status="200"}', values: 0+100x20}
      - {series: 'walnut_requests_total{instance="bad",status="503"}', values: 0+2x20}
      - {series: 'walnut_requests_total{instance="good",status="404"}', values: 0+300x20}
      - {series: 'walnut_requests_total{instance="good",status="503"}', values: 0+2x20}
    alert_rule_test:
      - {alertname: WalnutErrors, eval_time: 5m}
      - alertname: WalnutErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: Over 1% of the requests fail. The server's log may say why.}

  - name: slow recommendations
    interval: 1m
    input_series:
      - {series: 'walnut_request_duration_seconds_bucket{instance="bad",route="/v1/recommend",le="0.1"}', values: 0+950x20}
      - {series: 'walnut_request_duration_seconds_bucket{instance="bad",route="/v1/recommend",le="1"}', values: 0+1000x20}
      - {series: 'walnut_request_duration_seconds_bucket{instance="bad",route="/v1/recommend",le="+Inf"}', values: 0+1000x20}
      - {series: 'walnut_request_duration_seconds_bucket{instance="good",route="/v1/recommend",le="0.1"}', values: 0+995x20}
      - {series: 'walnut_request_duration_seconds_bucket{instance="good",route="/v1/recommend",le="1"}', values: 0+1000x20}
      - {series: 'walnut_request_duration_seconds_bucket{instance="good",route="/v1/recommend",le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - {alertname: WalnutSlow, eval_time: 10m}
      - alertname: WalnutSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: Over 1% of the recommendations take longer than 100 ms.}

  - name: an old model
    interval: 1m
    input_series:
      - {series: 'walnut_model_age_seconds{instance="bad"}', values: 259000+60x10}
      - {series: 'walnut_model_age_seconds{instance="good"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: WalnutModelOld, eval_time: 2m}
      - alertname: WalnutModelOld
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The model's file is over three days old.}

  - name: a refused file
    interval: 1m
    input_series:
      - {series: 'walnut_reload_failures_total{instance="bad"}', values: 0x5 1x40}
      - {series: 'walnut_reload_failures_total{instance="good"}', values: 1x45}
    alert_rule_test:
      - {alertname: WalnutReloadFailed, eval_time: 4m}
      - {alertname: WalnutReloadFailed, eval_time: 40m}
      - alertname: WalnutReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "A model's file was refused, and the old model still answers."}

  - name: a model of other items
    interval: 1m
    input_series:
      - {series: 'walnut_reload_shared_ids_ratio{instance="bad",ids="items"}', values: 1x3 0.02x5}
      - {series: 'walnut_reload_shared_ids_ratio{instance="bad",ids="users"}', values: 1x3 0.9x5}
    alert_rule_test:
      - {alertname: WalnutModelSharesFewIds, eval_time: 2m}
      - alertname: WalnutModelSharesFewIds
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, ids: items, severity: critical}
            exp_annotations: {summary: "The model lacks most items of the one before. It may be the wrong file."}

  - name: a refused retraining
    interval: 5m
    input_series:
      - {series: 'walnut_retrainings_total{instance="bad",outcome="refused"}', values: 0x2 1x99}
      - {series: 'walnut_retrainings_total{instance="good",outcome="failed"}', values: 0x2 1x99}
      - {series: 'walnut_retrainings_total{instance="good",outcome="accepted"}', values: 0+1x99}
    alert_rule_test:
      - {alertname: WalnutRetrainingRefused, eval_time: 10m}
      - {alertname: WalnutRetrainingRefused, eval_time: 7h}
      - alertname: WalnutRetrainingRefused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: bad, outcome: refused, severity: warning}
            exp_annotations: {summary: "The gate refused a retrained model, so look at the recent events."}

  - name: a failed retraining
    interval: 5m
    input_series:
      - {series: 'walnut_retrainings_total{instance="bad",outcome="failed"}', values: 0x2 1x99}
      - {series: 'walnut_retrainings_total{instance="good",outcome="refused"}', values: 0x2 1x99}
      - {series: 'walnut_retrainings_total{instance="good",outcome="accepted"}', values: 0+1x99}
    alert_rule_test:
      - {alertname: WalnutRetrainingFailed, eval_time: 10m}
      - {alertname: WalnutRetrainingFailed, eval_time: 7h}
      - alertname: WalnutRetrainingFailed
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: bad, outcome: failed, severity: warning}
            exp_annotations: {summary: A retraining failed. The server's log says why.}

  - name: many fallbacks among enough answers
    interval: 1m
    input_series:
      - {series: 'walnut_answers_total{instance="bad",source="fallback"}', values: 0+60x30}
      - {series: 'walnut_answers_total{instance="bad",source="model"}', values: 0+40x30}
      - {series: 'walnut_answers_total{instance="good",source="fallback"}', values: 0+40x30}
      - {series: 'walnut_answers_total{instance="good",source="model"}', values: 0+60x30}
      - {series: 'walnut_answers_total{instance="idle",source="fallback"}', values: 0+5x30}
    alert_rule_test:
      - {alertname: WalnutManyFallbacks, eval_time: 10m}
      - alertname: WalnutManyFallbacks
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "Most lists are the popular items, because the model does not know the users."}

  - name: many empty lists
    interval: 1m
    input_series:
      - {series: 'walnut_answers_total{instance="bad",source="model"}', values: 0+100x30}
      - {series: 'walnut_empty_answers_total{instance="bad",source="model"}', values: 0+6x30}
      - {series: 'walnut_answers_total{instance="good",source="model"}', values: 0+100x30}
      - {series: 'walnut_empty_answers_total{instance="good",source="model"}', values: 0+4x30}
    alert_rule_test:
      - {alertname: WalnutManyEmptyLists, eval_time: 10m}
      - alertname: WalnutManyEmptyLists
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: Over 5% of the lists are empty. Look at the filters and the blocked items.}

  - name: many unknown items
    interval: 1m
    input_series:
      - {series: 'walnut_named_items_total{instance="bad",in="events"}', values: 0+100x30}
      - {series: 'walnut_unknown_items_total{instance="bad",in="events"}', values: 0+30x30}
      - {series: 'walnut_named_items_total{instance="bad",in="questions"}', values: 0+100x30}
      - {series: 'walnut_unknown_items_total{instance="bad",in="questions"}', values: 0+10x30}
    alert_rule_test:
      - {alertname: WalnutManyUnknownItems, eval_time: 10m}
      - alertname: WalnutManyUnknownItems
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, in: events, severity: warning}
            exp_annotations: {summary: "The model lacks over 20% of the items in events."}

  - name: a click rate that falls, and not traffic that does
    interval: 5m
    input_series:
      - {series: 'walnut_answers_total{job="bad"}', values: 0+1000x340}
      - {series: 'walnut_clicks_total{job="bad"}', values: 0+100x312 31210+10x27}
      - {series: 'walnut_answers_total{job="good"}', values: 0+1000x312 312100+100x27}
      - {series: 'walnut_clicks_total{job="good"}', values: 0+100x312 31210+10x27}
    alert_rule_test:
      - {alertname: WalnutClickRateFell, eval_time: 26h}
      - alertname: WalnutClickRateFell
        eval_time: 28h
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations: {summary: The click rate is under half of yesterday's at this hour.}

  - name: a worse candidate
    interval: 1m
    input_series:
      - {series: 'walnut_trial_verdict{instance="bad",of="clicks",verdict="worse"}', values: _x3 1x3}
      - {series: 'walnut_trial_verdict{instance="bad",of="conversions",verdict="too early"}', values: 1x6}
    alert_rule_test:
      - {alertname: WalnutCandidateWorse, eval_time: 1m}
      - alertname: WalnutCandidateWorse
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, of: clicks, verdict: worse, severity: warning}
            exp_annotations: {summary: "The candidate gets fewer clicks than the main model."}

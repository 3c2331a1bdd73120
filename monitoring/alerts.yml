# Prometheus rules for `walnut serve`. Name this file under `rule_files`, and scrape the servers in a job called "walnut".
# The thresholds are a start. Change those that do not suit your site, such as the share of fallbacks if most of your
# visitors are new.
groups:
  - name: walnut-shares
    # A share is left out while it rests on fewer than 100 cases in 10 minutes.
    rules:
      - record: walnut:answers:increase10m
        expr: sum without (model, route, source) (increase(walnut_answers_total[10m]))
      - record: walnut:fallbacks:ratio10m
        expr: |
          sum without (model, route, source) (increase(walnut_answers_total{source="fallback"}[10m]))
            / (walnut:answers:increase10m >= 100)
      - record: walnut:empty_answers:ratio10m
        expr: |
          sum without (model, route, source) (increase(walnut_empty_answers_total[10m]))
            / (walnut:answers:increase10m >= 100)
      - record: walnut:unknown_items:ratio10m
        expr: increase(walnut_unknown_items_total[10m]) / (increase(walnut_named_items_total[10m]) >= 100)

  - name: walnut-server
    rules:
      - alert: WalnutDown
        expr: up{job="walnut"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The server does not answer.}
      - alert: WalnutErrors
        expr: |
          sum without (method, route, status) (rate(walnut_requests_total{status=~"5.."}[5m]))
            / sum without (method, route, status) (rate(walnut_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 1% of the requests fail. The server's log may say why.}
      - alert: WalnutSlow
        expr: |
          histogram_quantile(0.99,
            sum without (method, route) (rate(walnut_request_duration_seconds_bucket{route="/v1/recommend"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 1% of the recommendations take longer than 100 ms.}

  - name: walnut-model
    rules:
      - alert: WalnutModelOld
        expr: walnut_model_age_seconds > 3 * 86400
        labels: {severity: warning}
        annotations: {summary: The model's file is over three days old.}
      - alert: WalnutReloadFailed
        expr: increase(walnut_reload_failures_total[30m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A model's file was refused, and the old model still answers."}
      - alert: WalnutModelSharesFewIds
        expr: walnut_reload_shared_ids_ratio < 0.5
        labels: {severity: critical}
        annotations: {summary: "The model lacks most {{ $labels.ids }} of the one before. It may be the wrong file."}
      - alert: WalnutRetrainingRefused
        expr: increase(walnut_retrainings_total{outcome="refused"}[6h]) > 0
        labels: {severity: warning}
        annotations: {summary: "The gate refused a retrained model, so look at the recent events."}
      - alert: WalnutRetrainingFailed
        expr: increase(walnut_retrainings_total{outcome="failed"}[6h]) > 0
        labels: {severity: warning}
        annotations: {summary: A retraining failed. The server's log says why.}

  - name: walnut-answers
    rules:
      - alert: WalnutManyFallbacks
        expr: walnut:fallbacks:ratio10m > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Most lists are the popular items, because the model does not know the users."}
      - alert: WalnutManyEmptyLists
        expr: walnut:empty_answers:ratio10m > 0.05
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 5% of the lists are empty. Look at the filters and the blocked items.}
      - alert: WalnutManyUnknownItems
        expr: walnut:unknown_items:ratio10m > 0.2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The model lacks over 20% of the items in {{ $labels.in }}."}
      - alert: WalnutClickRateFell
        expr: |
          sum by (job) (increase(walnut_clicks_total[1h])) / (sum by (job) (increase(walnut_answers_total[1h])) >= 1000)
            < 0.5 * (sum by (job) (increase(walnut_clicks_total[1h] offset 1d)) >= 100)
                  / sum by (job) (increase(walnut_answers_total[1h] offset 1d))
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The click rate is under half of yesterday's at this hour.}
      - alert: WalnutCandidateWorse
        expr: walnut_trial_verdict{verdict="worse"} == 1
        labels: {severity: warning}
        annotations: {summary: "The candidate gets fewer {{ $labels.of }} than the main model."}

# Alert rules for Prometheus. Name this file under rule_files, and scrape the console in a job named deuce.
groups:
  - name: deuce
    rules:
      - alert: DeuceDown
        expr: up{job="deuce"} == 0 or absent(up{job="deuce"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The daemon {{ $labels.instance }} does not answer"
          description: "Nothing is delivered, and the other alerts cannot fire."

      - alert: DeuceDictionaryUnreadable
        expr: deuce_dictionary_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dictionary }} cannot be read"
          description: "Its figures are old. Look at its disk, and at the daemon's log."

      - alert: DeuceEnqueueFailures
        expr: increase(deuce_repl_enqueue_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Writes to {{ $labels.dictionary }} could not be queued"
          description: "No target gets them. Mend the cause, often a full disk, and then repair each subscription."

      - alert: DeuceNeedsResync
        expr: deuce_repl_has_gap == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.subscription }} of {{ $labels.dictionary }} needs a resync"
          description: "The queue cannot bring its target up to date. Read its error, and repair it unless this dictionary is a trial copy."

      - alert: DeuceBlocked
        expr: deuce_repl_state{state="blocked"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.subscription }} of {{ $labels.dictionary }} is blocked"
          description: "The console shows the change that fails beside the target's row."

      - alert: DeuceLagging
        expr: deuce_repl_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} of {{ $labels.dictionary }} is {{ $value | humanizeDuration }} behind"
          description: "Its target lacks the changes since then."

      - alert: DeuceDeliveryFailing
        expr: deuce_repl_has_error == 1 and ignoring (state) deuce_repl_state{state=~"provisioned|seeding|seeded|active"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} of {{ $labels.dictionary }} cannot deliver"
          description: "Its target may be down, or refuse the login. The console and deuce status give the error."

      - alert: DeuceNoSender
        expr: deuce_repl_has_sender == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No daemon delivers {{ $labels.subscription }} of {{ $labels.dictionary }}"
          description: "Give the dictionary to deuce serve --replicate."

      - alert: DeuceUnhealthy
        expr: deuce_repl_healthy == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} of {{ $labels.dictionary }} fails the health check"
          description: "/health gives the reason, such as a snapshot that was paused before its end."

      - alert: DeuceDisabledArticles
        expr: deuce_repl_disabled_articles > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} articles of {{ $labels.subscription }} queue nothing"
          description: "Its target does not get their changes. Enable them and repair it, or drop them."

      - alert: DeuceSkippedTransactions
        expr: deuce_repl_skipped_transactions > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The target of {{ $labels.subscription }} lacks {{ $value }} skipped transactions"
          description: "Repair the target, which supersedes them, or replay them."

      - alert: DeuceConflicts
        expr: increase(deuce_repl_conflicts_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "Replication replaced or left out rows at {{ $labels.dictionary }}"
          description: "Its conflict log has them."

      - alert: DeuceQueueLarge
        expr: deuce_repl_held_bytes > 5e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} holds back {{ $value | humanize1024 }}B of the queue of {{ $labels.dictionary }}"
          description: "The queue grows until that is delivered, or the subscription is dropped."

{{- define "rowhouse.watcher.env" -}}
{{- $domain := printf "%s.svc" .Release.Namespace }}
{{- $edges := printf "edge=%s-edge-watch.%s:7425" .Release.Name $domain }}
{{- $brokers := printf "broker=%s-broker-watch.%s:7425" .Release.Name $domain -}}
- name: ROWHOUSE_WATCHED
  value: "{{ $edges }},{{ $brokers }},orchestrator={{ include "rowhouse.host" (list . "orchestrator") }}:7425"
{{- with .Values.watcher }}
{{- if .scrapers }}
- { name: ROWHOUSE_METRICS_LISTEN, value: "0.0.0.0:7426" }
{{- end }}
{{- with .tokenSecret }}
- name: ROWHOUSE_METRICS_TOKEN
  valueFrom:
    secretKeyRef: { name: {{ quote . }}, key: token }
{{- end }}
{{- with .otlp.endpoint }}
- { name: ROWHOUSE_OTLP_ENDPOINT, value: {{ quote . }} }
{{- end }}
{{- with .otlp.headersSecret }}
- name: ROWHOUSE_OTLP_HEADERS
  valueFrom:
    secretKeyRef: { name: {{ quote . }}, key: headers }
{{- end }}
{{- end }}
{{- end }}

{{- define "rowhouse.watcher.listening" -}}
{{- if .Values.watcher.scrapers -}}
ports:
  - { name: metrics, containerPort: 7426 }
{{ end -}}
{{ include "rowhouse.probes" "exec: { command: [rowhouse, serve, watcher, --check] }" }}
{{- end }}

{{- $watcher := list . "watcher" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "rowhouse.metadata" $watcher | nindent 2 }}
spec:
  # It keeps nothing, and two would report everything twice.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "rowhouse.selector" $watcher | nindent 6 }}
  template:
    {{- include "rowhouse.service" $watcher | nindent 4 }}
{{- range $component := list "edge" "broker" }}
---
# Each replica has its own counts, so the watcher needs the address of each, ready or not.
apiVersion: v1
kind: Service
metadata:
  {{- include "rowhouse.metadata" (list $ (printf "%s-watch" $component)) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "rowhouse.selector" (list $ $component) | nindent 4 }}
  ports:
    - { name: watch, port: 7425 }
{{- end }}
{{- if .Values.watcher.scrapers }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "rowhouse.metadata" $watcher | nindent 2 }}
spec:
  selector:
    {{- include "rowhouse.selector" $watcher | nindent 4 }}
  ports:
    - { name: metrics, port: 7426 }
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "rowhouse.metadata" $watcher | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "rowhouse.selector" $watcher | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.watcher.scrapers }}
  ingress:
    - ports: [{ port: 7426 }]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    - ports: [{ port: 7425 }]
      to:
        {{- range list "edge" "broker" "orchestrator" }}
        {{- include "rowhouse.peer" (list $ .) | nindent 8 }}
        {{- end }}
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
      to:
        {{- toYaml .Values.networkPolicy.dns | nindent 8 }}
    {{- with .Values.watcher.otlp }}
    {{- if .endpoint }}
    - ports: [{ port: {{ .port }} }]
      to:
        {{- toYaml .peers | nindent 8 }}
    {{- end }}
    {{- end }}

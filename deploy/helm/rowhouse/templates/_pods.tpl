{{/* What our pods have in common. Those that take a list take the root and a component. */}}

{{/* With "rowhouse.container", it meets the `restricted` pod security level. */}}
{{- define "rowhouse.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "rowhouse.container" -}}
image: {{ quote .Values.image }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "rowhouse.placement" -}}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $ $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/*
The pod template of a service. Its own file defines "rowhouse.COMPONENT.env" and "rowhouse.COMPONENT.listening".
*/}}
{{- define "rowhouse.service" -}}
{{- $root := first . }}
{{- $component := last . }}
{{- $own := get $root.Values $component -}}
metadata:
  labels:
    {{- include "rowhouse.labels" . | nindent 4 }}
  {{- with $own.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- include "rowhouse.pod" $root | nindent 2 }}
  {{- include "rowhouse.placement" $own | indent 2 }}
  {{- if eq $component "orchestrator" }}
  serviceAccountName: {{ $root.Release.Name }}-orchestrator
  {{- else }}
  automountServiceAccountToken: false
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "rowhouse.selector" . | nindent 10 }}
  {{- end }}
  enableServiceLinks: true
  containers:
    - name: {{ $component }}
      args: [serve, {{ $component }}]
      {{- include "rowhouse.container" $root | nindent 6 }}
      env:
        - name: POD_IP
          valueFrom:
            fieldRef: { fieldPath: status.podIP }
        - { name: ROWHOUSE_DATA, value: /data }
        - { name: ROWHOUSE_CREDENTIALS, value: /credentials }
        {{- if ne $component "watcher" }}
        - { name: ROWHOUSE_INTERNAL_LISTEN, value: "0.0.0.0:7421" }
        - { name: ROWHOUSE_WATCH_LISTEN, value: "0.0.0.0:7425" }
        {{- end }}
        - { name: ROWHOUSE_LOG, value: {{ $root.Values.log }} }
        - { name: ROWHOUSE_LOG_FORMAT, value: {{ $root.Values.logFormat }} }
        {{- include (printf "rowhouse.%s.env" $component) $root | nindent 8 }}
        {{- with $own.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- include (printf "rowhouse.%s.listening" $component) $root | nindent 6 }}
      {{- with $own.resources }}
      resources:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      volumeMounts:
        - { name: credentials, mountPath: /credentials, readOnly: true }
        - { name: data, mountPath: /data }
        {{- with $own.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - name: credentials
      secret:
        secretName: {{ $root.Release.Name }}-{{ $component }}
        defaultMode: 288 # 0440
    {{- if ne $component "broker" }}
    - { name: data, emptyDir: {} }
    {{- end }}
    {{- with $own.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* It takes the check. A start may take ten minutes, for a long migration. */}}
{{- define "rowhouse.probes" -}}
startupProbe: { {{ . }}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 600 }
readinessProbe: { {{ . }}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3 }
livenessProbe: { {{ . }}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6 }
{{- end }}

{{/* A pod that is told to stop serves on until every node has stopped sending it callers. */}}
{{- define "rowhouse.drain" -}}
lifecycle:
  preStop:
    sleep: { seconds: 3 }
{{- end }}

{{- define "rowhouse.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "rowhouse.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "rowhouse.selector" . | nindent 6 }}
{{- end }}

{{- /*
A job makes the keys inside the cluster. So none is in the values or the release, and rendering the chart
again cannot replace one. Its account lasts only until it has succeeded.
*/ -}}
{{- define "rowhouse.hook" -}}
{{ include "rowhouse.metadata" (list (first .) "keys") }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- $name := .Release.Name -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rowhouse.hook" (list . 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "rowhouse.hook" (list . 0) | nindent 2 }}
rules:
  # A role cannot limit `create` by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-keys, {{ $name }}-edge, {{ $name }}-broker, {{ $name }}-orchestrator, {{ $name }}-watcher]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "rowhouse.hook" (list . 1) | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-keys }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-keys, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "rowhouse.hook" (list . 2) | nindent 2 }}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "rowhouse.labels" (list . "keys") | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}-keys
      {{- include "rowhouse.pod" . | nindent 6 }}
      {{- /* With a broker's variables and volumes, it has boxes trust the authorities that a broker does. */}}
      {{- include "rowhouse.placement" (pick .Values.broker "nodeSelector" "tolerations") | indent 6 }}
      containers:
        - name: keys
          args: [cluster, init, --release, {{ quote $name }}]
          {{- include "rowhouse.container" . | nindent 10 }}
          {{- with pick .Values.broker "env" "resources" "volumeMounts" }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
      {{- with .Values.broker.volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}

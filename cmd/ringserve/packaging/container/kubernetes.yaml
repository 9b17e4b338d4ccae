# Replicas that serve one volume. Supply the image, and a claim named
# ringserve-files that several nodes can read.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ringserve
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: ringserve}
  template:
    metadata:
      labels: {app: ringserve}
    spec:
      # The preStop sleep, --drain-timeout, and 10 seconds to spare.
      terminationGracePeriodSeconds: 75
      automountServiceAccountToken: false
      # The server has no use for the variables that describe services.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # On containerd 2 this blocks io_uring, and the server uses epoll.
        # docs/kernels.md has a Localhost profile that allows it.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ringserve
          image: ringserve
          imagePullPolicy: IfNotPresent
          args: ["--listen=:8080", "--admin=:8081", "--drain-timeout=60s", "--log-format=json", "/srv"]
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # New clients come until every node has dropped the pod. Needs Kubernetes 1.30.
            preStop:
              sleep: {seconds: 5}
          # No memory limit: the page cache counts against it.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /srv, readOnly: true}
      volumes:
        - name: files
          persistentVolumeClaim: {claimName: ringserve-files, readOnly: true}
---
# The admin port is left out, since it has no password.
apiVersion: v1
kind: Service
metadata:
  name: ringserve
spec:
  selector: {app: ringserve}
  ports:
    - {name: http, port: 80, targetPort: http}

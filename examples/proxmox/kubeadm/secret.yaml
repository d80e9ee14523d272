# The driver's credentials for Proxmox. Replace the two placeholders in capitals: see step 4 of docs/proxmox-guide.md.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox
stringData:
  url: PROXMOX_URL
  tokenID: mcm@pve!driver
  tokenSecret: TOKEN_SECRET
  # Unless the nodes have certificates from a public CA, add caCert with the content of /etc/pve/pve-root-ca.pem.

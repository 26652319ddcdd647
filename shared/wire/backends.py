"""What the verifier knows of backends, in order to start a private prover on one."""

BACKEND_USAGE = (
    "aer, exact, fake_DEVICE (such as fake_fez), ibm (the least busy), ibm_DEVICE, "
    "or MODULE:ATTRIBUTE for any Qiskit BackendV2"
)

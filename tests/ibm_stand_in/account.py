"""The one account that the stand-in knows."""

API_KEY = "stand-in-api-key-0123456789"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/stand-in-account:stand-in-instance::"

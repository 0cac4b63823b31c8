"""Latent's KMS key. It lives in the state folder, so it protects only against a copy of the items without it."""

import json
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from chalicelib.local.database import Database
from chalicelib.local.intercept import AwsError, Call, Json


class Key:
    def __init__(self, database: Database, name: str) -> None:
        with database.transaction() as sql:
            sql.execute("INSERT OR IGNORE INTO master_key VALUES (1, ?)", (os.urandom(32),))
            self._cipher = AESGCM(sql.execute("SELECT material FROM master_key").fetchone()[0])
        self.name = name
        self.operations = {"GenerateDataKey": self._generate, "Decrypt": self._decrypt}

    def _context(self, call: Call) -> bytes:
        if call.params.get("KeyId", self.name) != self.name:
            raise AwsError("NotFoundException", f"Key {call.params['KeyId']} does not exist")
        return json.dumps(call.params.get("EncryptionContext", {}), sort_keys=True).encode()

    def _generate(self, call: Call) -> Json:
        length = call.params.get("NumberOfBytes") or {"AES_128": 16, "AES_256": 32}.get(call.params.get("KeySpec", ""))
        if not length:
            raise AwsError("ValidationException", "Please specify either number of bytes or key spec.")
        key, nonce = os.urandom(length), os.urandom(12)
        wrapped = nonce + self._cipher.encrypt(nonce, key, self._context(call))
        return {"KeyId": self.name, "Plaintext": key, "CiphertextBlob": wrapped}

    def _decrypt(self, call: Call) -> Json:
        wrapped = call.params["CiphertextBlob"]
        try:
            key = self._cipher.decrypt(wrapped[:12], wrapped[12:], self._context(call))
        except (InvalidTag, ValueError):
            raise AwsError("InvalidCiphertextException", "The ciphertext or its context is wrong") from None
        return {"KeyId": self.name, "Plaintext": key}

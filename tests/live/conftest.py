from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest

import fdframe
from tests.live.rig import Broker
from tests.support import plant


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A recipe's model and its file."""
    folder, fitted = tmp_path_factory.mktemp("models"), {}

    def of(recipe):
        if recipe not in fitted:
            fitted[recipe] = fdframe.fit(recipe, plant(2000))
            fitted[recipe].save(folder / recipe)
        return fitted[recipe], folder / recipe

    return of


@pytest.fixture
def model(models):
    return models("dpca")[0]


@pytest.fixture
def model_file(models):
    return models("dpca")[1]


@pytest.fixture
def mosquitto():
    if Broker.program() is None:
        pytest.skip("mosquitto is not installed")
    return Broker


@pytest.fixture
def broker(mosquitto, tmp_path):
    with mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def certify(tmp_path):
    """Makes a self-signed certificate for an address, and gives its file and its key's."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric import rsa

    def make(name, address="127.0.0.1"):
        key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        names = [x509.IPAddress(ip_address(address)), x509.UniformResourceIdentifier(f"urn:{name}")]
        builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        certificate = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(key, hashes.SHA256())
        files = tmp_path / f"{name}.pem", tmp_path / f"{name}-key.pem"
        files[0].write_bytes(certificate.public_bytes(form.Encoding.PEM))
        files[1].write_bytes(key.private_bytes(form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()))
        return tuple(map(str, files))

    return make

"""Inputs and results on s3://, served by moto on loopback. The work folder is local, as this executor needs."""

import os
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

from epiloom.simulate import sequence
from studies.runs import BIN, Launcher, differing, tables, words

pytestmark = [pytest.mark.nextflow, pytest.mark.xdist_group("nextflow")]


@pytest.fixture
def store():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "{}:{}".format(*server.get_host_and_port())
    server.stop()


def test_a_run_from_a_bucket_to_a_buckets_root_resumes_after_a_killed_task(tmp_path, store):
    login = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    s3 = boto3.client("s3", "us-east-1", endpoint_url=f"http://{store}", **login)
    for bucket in ("study", "results"):
        s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket="results", Key="notes.txt", Body=b"mine")
    options = sequence(4000, 8).write(tmp_path / "reads") | {"engines": "remedy"}
    for path in (tmp_path / "reads").iterdir():
        s3.upload_file(path, "study", f"reads/{path.name}")

    def published():
        keys = [each["Key"] for each in s3.list_objects_v2(Bucket="results")["Contents"] if each["Key"][-1] != "/"]
        return {key: s3.get_object(Bucket="results", Key=key)["Body"].read() for key in keys}

    wrapper = tmp_path / "bin" / "epiloom-dmr"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nmkdir "{tmp_path}/once" 2>&- && kill -9 $$\nexec "{BIN}/epiloom-dmr" "$@"\n')
    wrapper.chmod(0o755)
    (tmp_path / "once.config").write_text("process { withLabel: 'epiloom_.*' { errorStrategy = 'finish' } }\n")
    properties = f"-Ds3.spi.endpoint={store} -Ds3.spi.endpoint-protocol=http -Ds3.spi.force-path-style=true"
    env = {name.upper(): value for name, value in login.items()} | {
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{store}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "JAVA_TOOL_OPTIONS": properties,
        "PATH": f"{wrapper.parent}:{BIN}:{os.environ['PATH']}",
    }
    launcher = Launcher(tmp_path, env=env)
    remote = words(options | {"input": "s3://study/reads/samples.csv", "outdir": "s3://results"})
    killed = launcher.run("-c", "once.config", *remote, fails=True)
    assert killed.names("FAILED") == ["REDUCE (remedy all)"], killed.output
    assert published() == {"notes.txt": b"mine"}

    resumed = launcher.run("-resume", *remote)
    assert "INGEST (ingest all)" in resumed.names("CACHED")
    for key, content in published().items():
        Path(tmp_path, "fetched", key).parent.mkdir(parents=True, exist_ok=True)
        Path(tmp_path, "fetched", key).write_bytes(content)
    assert differing(tables(tmp_path / "fetched"), launcher.epiloom("run", *words(options))) == ["notes.txt"]

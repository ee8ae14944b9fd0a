"""Receive events as the service does, and do nothing with them."""

import socket
import sys
import time


def http(descriptor):
    import pyarrow as pa
    import uvicorn
    from fastapi import FastAPI, Request

    app = FastAPI()
    app.get("/stats")(lambda: {"events": 0})

    @app.post("/events")
    async def events(request: Request):
        return {"accepted": len(pa.ipc.open_stream(await request.body()).read_all())}

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(descriptor))])


def timed(read, n_messages):
    while not (first := read()):
        pass
    start, count = time.perf_counter(), first
    while count < n_messages:
        count += read()
    print((time.perf_counter() - start) * n_messages / (n_messages - first))


def kafka(servers, n_partitions, n_messages):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

    options = {"group.id": "bare", "fetch.wait.max.ms": 50, "fetch.queue.backoff.ms": 10, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": servers, **options})
    consumer.assign([TopicPartition("events", at, OFFSET_BEGINNING) for at in range(int(n_partitions))])
    timed(lambda: len([message.value() for message in consumer.consume(20_000, 0.02)]), int(n_messages))
    consumer.close()


def redis(port, n_messages):
    import redis

    client, last = redis.Redis("127.0.0.1", int(port), protocol=2), [b"0-0"]

    def read():
        entries = client.xread({"events": last[0]}, count=20_000)[0][1]
        last[0] = entries[-1][0]
        return len(entries)

    timed(read, int(n_messages))


if __name__ == "__main__":
    {"http": http, "kafka": kafka, "redis": redis}[sys.argv[1]](*sys.argv[2:])

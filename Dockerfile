# Untested: no Docker engine has built this. docs/hosting.md shows how to run it.
FROM python:3.11-slim

RUN pip install --no-cache-dir torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY spectro spectro
COPY model_card model_card
RUN pip install --no-cache-dir --no-deps . && useradd --uid 1000 --create-home spectro && install -d -o spectro /data

USER spectro
WORKDIR /data
ENV HF_HOME=/data/huggingface
EXPOSE 7860
ENTRYPOINT ["spectro"]
CMD ["app", "--host", "0.0.0.0", "--port", "7860"]

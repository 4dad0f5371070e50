# The Hub's Gradio image installs requirements before it copies a Space's files, so it cannot see the wheel.
FROM python:3.12-slim
RUN useradd --create-home --uid 1000 user
USER user
RUN mkdir /home/user/app
WORKDIR /home/user/app
COPY --chown=user . .
RUN pip install --no-cache-dir --user -r requirements.txt
ENV GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=$port
CMD ["python", "app.py"]

# Every model that mmgr knows by name. To add your own or correct a price, write a file of this
# form and name it in MMGR_MODELS; its entries replace those with the same id.
#
# served: each back end, the default first, with the day the model ends there (null: none is announced).
# successor: the model that replaces it, which must not end on any back end within 180 days of `checked`.
# price: US dollars per second of video, per image, and per million input and output tokens. The charges
#   add up. Video prices are for 720p without audio, which is what mmgr requests. Where back ends differ,
#   the price is the highest.
# fal: the request format on fal; see `FalEndpoint` in catalog.py.
format_version: 1
checked: 2027-01-10
models:
  # Video
  veo-3.0-generate-001:
    modality: video
    paper: Veo-3
    aliases: [veo-3, veo3]
    served: {vertex: 2026-06-30}
    successor: veo-3.1-generate-001
    location: us-central1
    price: {second: 0.20}
  veo-3.1-generate-001:
    modality: video
    aliases: [veo-3.1]
    served: {vertex: null}
    location: us-central1
    price: {second: 0.20}
    note: Google may end it at any time.
  veo-3.1-fast-generate-001:
    modality: video
    aliases: [veo-3.1-fast]
    served: {vertex: null}
    location: us-central1
    price: {second: 0.08}
    note: Google may end it at any time.
  gemini-omni-1.2-flash:
    modality: video
    aliases: [omni-1.2]
    served: {gemini: null, vertex: null}
    price: {second: 0.07, input: 1.50, output: 9}
    note: The Gemini API's replacement for Veo.
  sora-2:
    modality: video
    paper: Sora-2
    aliases: [sora2]
    served: {openai: 2026-09-24, azure: 2026-11-02, compatible: null}
    price: {second: 0.10}
  bytedance/seedance-2.0/image-to-video:
    modality: video
    aliases: [seedance-2.0]
    served: {fal: null}
    price: {second: 0.3034}
    fal:
      text_to_video: bytedance/seedance-2.0/text-to-video
      seconds: [4, 15]
      arguments: {resolution: 720p, aspect_ratio: "16:9", generate_audio: false}
  fal-ai/kling-video/v3/pro/image-to-video:
    modality: video
    aliases: [kling-3-pro]
    served: {fal: null}
    price: {second: 0.112}
    fal:
      image_field: start_image_url
      text_to_video: fal-ai/kling-video/v3/pro/text-to-video
      seconds: [3, 15]
      takes_seed: false
      arguments: {generate_audio: false}
  Wan-AI/Wan2.2-I2V-A14B-Diffusers:
    modality: video
    paper: Wan-2.2
    aliases: [wan-2.2, wan2.2]
    served: {diffusers: null, sglang: null, vllm-omni: null}
  Wan-AI/Wan2.2-T2V-A14B-Diffusers:
    modality: video
    aliases: [wan-2.2-t2v]
    served: {diffusers: null, sglang: null, vllm-omni: null}
  Wan-AI/Wan2.2-TI2V-5B-Diffusers:
    modality: video
    aliases: [wan-2.2-5b]
    served: {diffusers: null, sglang: null, vllm-omni: null}

  # Image
  gemini-2.5-flash-image:
    modality: image
    paper: Nano-banana
    aliases: [nano-banana]
    served: {gemini: 2027-03-15, vertex: 2027-03-15}
    successor: gemini-3.1-flash-lite-image
    price: {image: 0.039, input: 0.30, output: 2.50}
  gemini-3.1-flash-lite-image:
    modality: image
    served: {gemini: null, vertex: null}
    price: {image: 0.034, input: 0.25, output: 1.50}
  gemini-3-pro-image-preview:
    modality: image
    paper: Nano-banana Pro
    aliases: [nano-banana-pro]
    served: {gemini: 2026-06-25, vertex: 2026-06-25}
    successor: gemini-3-pro-image
    price: {image: 0.134, input: 2, output: 12}
  gemini-3-pro-image:
    modality: image
    served: {gemini: null, vertex: null}
    price: {image: 0.134, input: 2, output: 12}
  gemini-nano-banana-3:
    modality: image
    aliases: [nano-banana-3]
    served: {gemini: null, vertex: null}
    price: {image: 0.034, input: 1.50, output: 7.50}
  gpt-image-1:
    modality: image
    paper: GPT-4o-image
    aliases: [gpt-4o-image]
    served: {openai: 2026-10-23, azure: 2026-10-28}
    successor: gpt-image-2.6-sunburst
  gpt-image-1.5:
    modality: image
    paper: GPT-image-1.5
    served: {openai: 2026-12-01, azure: 2027-03-01}
    successor: gpt-image-2.6-sunburst
    price: {input: 8, output: 32}
  gpt-image-2.6-sunburst:
    modality: image
    served: {openai: null, azure: 2027-11-04}
    price: {input: 8, output: 30}
  gpt-image-2.6-flare:
    modality: image
    served: {openai: null, azure: 2027-11-04}
    price: {input: 8, output: 30}
  fal-ai/flux-2-pro/edit:
    modality: image
    aliases: [flux-2-pro]
    served: {fal: null}
    price: {image: 0.045}  # One megapixel in and one out.
    fal:
      image_field: image_urls
      arguments: {image_size: {width: 1280, height: 720}, output_format: png}
  Qwen/Qwen-Image-Edit:
    modality: image
    paper: Qwen-Image
    aliases: [qwen-image, qwen-image-edit]
    served: {diffusers: null, sglang: null, vllm-omni: null}
  Qwen/Qwen-Image-Edit-2509:
    modality: image
    aliases: [qwen-image-edit-2509]
    served: {diffusers: null, sglang: null, vllm-omni: null}
  Qwen/Qwen-Image-Edit-2511:
    modality: image
    aliases: [qwen-image-edit-2511]
    served: {diffusers: null, sglang: null, vllm-omni: null}

  # Text: baselines and judges
  gemini-2.5-pro:
    modality: text
    paper: the judge
    served: {gemini: 2026-12-01, vertex: 2027-03-31}
    successor: gemini-3.8-flash
    price: {input: 1.25, output: 10}
    note: Vertex serves it only to projects that already use it.
  gemini-3-pro-preview:
    modality: text
    paper: Gemini-3-Pro
    aliases: [gemini-3-pro]
    served: {gemini: 2026-03-09, vertex: 2026-03-09}
    successor: gemini-3.1-pro-preview
  gemini-3-flash-preview:
    modality: text
    paper: Gemini-3-Flash
    aliases: [gemini-3-flash]
    served: {gemini: null, vertex: null}
    successor: gemini-3.8-flash
    price: {input: 0.50, output: 3}
  gemini-3.1-pro-preview:
    modality: text
    served: {gemini: null, vertex: null}
    price: {input: 2, output: 12}
  gemini-3.6-flash:
    modality: text
    served: {gemini: null, vertex: 2027-01-28}
    successor: gemini-3.8-flash
    price: {input: 1.50, output: 7.50}
  gemini-3.8-flash:
    modality: text
    served: {gemini: null, vertex: null}
    price: {input: 1.50, output: 7.50}
  gemini-4-hydrogen:
    modality: text
    served: {gemini: null, vertex: null}
    price: {input: 1.50, output: 7.50}
  gemini-4-carbon:
    modality: text
    served: {gemini: null, vertex: null}
    price: {input: 4, output: 20}

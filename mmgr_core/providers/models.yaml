# Every model that mmgr knows by name. To add your own or correct a price, write a file of this
# form and name it in MMGR_MODELS; its entries replace those with the same id.
#
# served: each back end, the default first, with the day the model ends there (null: none is announced).
# successor: the model that replaces it, which must not end on any back end within 180 days of `checked`.
# price: US dollars per second of video, per image, and per million input and output tokens. The charges
#   add up. Video prices are for 720p without audio, which is what mmgr requests. Where back ends differ,
#   the price is the highest.
# fal: the request format on fal; see `FalEndpoint` in catalog.py.
# pipeline: how diffusers runs an open model; see `PipelineEntry` in catalog.py. The settings are the
#   authors', except that their negative prompts are omitted: those penalize static or drawn scenes.
#   A checkpoint without an entry is called like the first entry of its class.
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
    pipeline:
      <<: &wan-a14b {family: wan, architecture: wan-a14b, index_key: boundary_ratio, frame_stride: 4}
      image_class: WanImageToVideoPipeline
      text_to_video: Wan-AI/Wan2.2-T2V-A14B-Diffusers
      settings: &wan-settings
        negative_prompt: ""
        vae_tiling: false
        size: 1280x720
        num_frames: 81
        fps: 16
        num_inference_steps: 40
        guidance_scale: 3.5
        guidance_scale_2: 3.5
        flow_shift: 5.0
  Wan-AI/Wan2.2-T2V-A14B-Diffusers:
    modality: video
    aliases: [wan-2.2-t2v]
    served: {diffusers: null, sglang: null, vllm-omni: null}
    pipeline:
      <<: *wan-a14b
      text_class: WanPipeline
      settings: {<<: *wan-settings, guidance_scale: 4.0, guidance_scale_2: 3.0, flow_shift: 12.0}
  Wan-AI/Wan2.2-TI2V-5B-Diffusers:
    modality: video
    aliases: [wan-2.2-5b]
    served: {diffusers: null, sglang: null, vllm-omni: null}
    pipeline:
      family: wan
      architecture: wan-5b
      index_key: expand_timesteps
      image_class: WanImageToVideoPipeline
      text_class: WanPipeline
      size_multiple: 32
      frame_stride: 4
      settings:
        negative_prompt: ""
        vae_tiling: false
        size: 1280x704
        num_frames: 121
        fps: 24
        num_inference_steps: 50
        guidance_scale: 5.0
        flow_shift: 5.0
  wan-2.2-4step:
    modality: video
    served: {diffusers: null}
    note: Wan-2.2 with LightX2V's distillation LoRAs.
    pipeline:
      <<: *wan-a14b
      image_class: WanImageToVideoPipeline
      text_to_video: wan-2.2-t2v-4step
      base_model: Wan-AI/Wan2.2-I2V-A14B-Diffusers
      loras:
        lora: lightx2v/Wan2.2-Lightning/Wan2.2-I2V-A14B-4steps-lora-rank64-Seko-V1/high_noise_model.safetensors
        lora_2: lightx2v/Wan2.2-Lightning/Wan2.2-I2V-A14B-4steps-lora-rank64-Seko-V1/low_noise_model.safetensors
      use_euler_scheduler: true
      settings: &wan-4step-settings
        {<<: *wan-settings, num_inference_steps: 4, guidance_scale: 1.0, guidance_scale_2: 1.0}
  wan-2.2-t2v-4step:
    modality: video
    served: {diffusers: null}
    pipeline:
      <<: *wan-a14b
      text_class: WanPipeline
      base_model: Wan-AI/Wan2.2-T2V-A14B-Diffusers
      loras:
        lora: lightx2v/Wan2.2-Lightning/Wan2.2-T2V-A14B-4steps-lora-rank64-Seko-V1.1/high_noise_model.safetensors
        lora_2: lightx2v/Wan2.2-Lightning/Wan2.2-T2V-A14B-4steps-lora-rank64-Seko-V1.1/low_noise_model.safetensors
      use_euler_scheduler: true
      settings: *wan-4step-settings
  nvidia/Cosmos3-Super:
    modality: video
    aliases: [cosmos-3, cosmos-3-super]
    served: {diffusers: null}
    note: 64 billion parameters. Its safety checker needs the cosmos_guardrail package and gated weights.
    pipeline: &cosmos-3
      image_class: Cosmos3OmniPipeline
      text_class: Cosmos3OmniPipeline
      scheduler_config: {use_karras_sigmas: false}
      frame_stride: 4
      settings:
        size: 1280x720
        num_frames: 189
        fps: 24
        num_inference_steps: 35
        guidance_scale: 6.0
        flow_shift: 10.0
        add_duration_template: true  # Each of these appends one sentence to the prompt, as in training.
        add_resolution_template: true
        enable_safety_checker: true
  nvidia/Cosmos3-Nano:
    modality: video
    aliases: [cosmos-3-nano]
    served: {diffusers: null}
    note: 16 billion parameters, with the same safety checker.
    pipeline: *cosmos-3
  MiniMaxAI/MiniMax-H3:
    modality: video
    aliases: [minimax-h3]
    served: {diffusers: null}
    note: 124 GB of weights in the denoiser and the text encoder.
    pipeline:
      image_class: MiniMaxH3ModularPipeline
      text_class: MiniMaxH3ModularPipeline
      unused_components: [transformer_ref]
      size_multiple: 32
      frame_stride: 17
      min_frames: 124
      max_frames: 345
      settings: {size: 1344x768, num_frames: 124, fps: 24, num_inference_steps: 50}
  hunyuanvideo-community/HunyuanVideo-1.5-Diffusers-720p_i2v:
    modality: video
    aliases: [hunyuanvideo-1.5]
    served: {diffusers: null}
    pipeline:
      image_class: HunyuanVideo15ImageToVideoPipeline
      text_to_video: hunyuanvideo-community/HunyuanVideo-1.5-Diffusers-720p_t2v
      frame_stride: 4
      settings: &hunyuanvideo-settings
        vae_tiling: true
        size: 1280x720
        num_frames: 121
        fps: 24
        num_inference_steps: 50
        guidance_scale: 6.0
        flow_shift: 7.0
  hunyuanvideo-community/HunyuanVideo-1.5-Diffusers-720p_t2v:
    modality: video
    aliases: [hunyuanvideo-1.5-t2v]
    served: {diffusers: null}
    pipeline:
      text_class: HunyuanVideo15Pipeline
      frame_stride: 4
      settings: {<<: *hunyuanvideo-settings, flow_shift: 9.0}
  Lightricks/LTX-2:
    modality: video
    aliases: [ltx-2]
    served: {diffusers: null}
    note: The one-stage pipeline, without upsampling.
    pipeline:
      image_class: LTX2ImageToVideoPipeline
      text_class: LTX2Pipeline
      size_multiple: 32
      frame_stride: 8
      settings:
        size: 768x512
        num_frames: 121
        fps: 24
        num_inference_steps: 40
        guidance_scale: 3.0
        stg_scale: 1.0
        modality_scale: 3.0
        guidance_rescale: 0.7
        spatio_temporal_guidance_blocks: [29]
        image_crf: 33  # The input image is compressed with H.264, as in training. 0 disables that.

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
    pipeline: &qwen-edit
      family: qwen
      architecture: qwen-edit
      image_class: QwenImageEditPipeline
      settings: &qwen-settings
        size: 1376x768
        true_cfg_scale: 4.0
        negative_prompt: " "  # Without one, even a blank one, Qwen disables guidance.
        num_inference_steps: 50
        text_positions: 3d
  Qwen/Qwen-Image-Edit-2509:
    modality: image
    aliases: [qwen-image-edit-2509]
    served: {diffusers: null, sglang: null, vllm-omni: null}
    pipeline: &qwen-edit-plus
      family: qwen
      architecture: qwen-edit-plus
      image_class: QwenImageEditPlusPipeline
      settings: {<<: *qwen-settings, num_inference_steps: 40}
  Qwen/Qwen-Image-Edit-2511:
    modality: image
    aliases: [qwen-image-edit-2511]
    served: {diffusers: null, sglang: null, vllm-omni: null}
    pipeline: *qwen-edit-plus
  qwen-image-4step:
    modality: image
    served: {diffusers: null}
    note: Qwen-Image-Edit with LightX2V's distillation LoRA.
    pipeline:
      <<: *qwen-edit
      base_model: Qwen/Qwen-Image-Edit
      loras:
        lora: lightx2v/Qwen-Image-Lightning/Qwen-Image-Edit-Lightning-4steps-V1.0.safetensors
      use_euler_scheduler: true
      settings: {<<: *qwen-settings, num_inference_steps: 4, true_cfg_scale: 1.0, flow_shift: 3.0}
  black-forest-labs/FLUX.2-dev:
    modality: image
    aliases: [flux-2, flux-2-dev, flux.2]
    served: {diffusers: null}
    note: The weights are gated.
    pipeline:
      image_class: Flux2Pipeline
      max_input_pixels: 1048576
      settings: {size: 1360x768, num_inference_steps: 50, guidance_scale: 4.0}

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

"""Attention processors that compute what the stock ones do, in a form that `torch.compile` can fuse.

The stock rotary embedding writes strided slices (Wan) or multiplies complex numbers (Qwen). Both prevent
fusion with the preceding normalization.
"""

from typing import Any

import torch
from diffusers.models.attention_dispatch import dispatch_attention_fn

RotaryTable = tuple[torch.Tensor, torch.Tensor]  # Cosines and signed sines, each (tokens, 1, head_dim).


def build_rotary_table(cosines: torch.Tensor, sines: torch.Tensor) -> RotaryTable:
    """Expand (tokens, head_dim / 2) cosines and sines to one value per channel."""
    return (
        torch.stack([cosines, cosines], dim=-1).flatten(-2).unsqueeze(1),
        torch.stack([-sines, sines], dim=-1).flatten(-2).unsqueeze(1),
    )


def apply_rotary_table(states: torch.Tensor, table: RotaryTable) -> torch.Tensor:
    """Rotate each pair of adjacent channels of `states`, which is (batch, tokens, heads, head_dim)."""
    cosines, signed_sines = table
    swapped = states.unflatten(-1, (-1, 2)).flip(-1).flatten(-2)
    return (states * cosines + swapped * signed_sines).type_as(states)


class WanSelfAttentionProcessor:
    """Self-attention of a Wan block. `rotary_table` comes from `build_rotary_table`."""

    def __call__(
        self, attention: Any, states: torch.Tensor, _context: None, _mask: None, rotary_table: RotaryTable
    ) -> torch.Tensor:
        head_shape = (attention.heads, -1)
        query = attention.norm_q(attention.to_q(states)).unflatten(2, head_shape)
        key = attention.norm_k(attention.to_k(states)).unflatten(2, head_shape)
        output = dispatch_attention_fn(
            apply_rotary_table(query, rotary_table),
            apply_rotary_table(key, rotary_table),
            attention.to_v(states).unflatten(2, head_shape),
        )
        return attention.to_out[0](output.flatten(2, 3))


class QwenJointAttentionProcessor:
    """Joint text and image attention of a Qwen block. `image_rotary_emb` holds two rotary tables."""

    def __call__(
        self,
        attention: Any,
        hidden_states: torch.Tensor,
        encoder_hidden_states: torch.Tensor,
        image_rotary_emb: tuple[RotaryTable, RotaryTable],
        encoder_hidden_states_mask: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        image, text = hidden_states, encoder_hidden_states
        image_table, text_table = image_rotary_emb
        head_shape, text_length = (attention.heads, -1), text.shape[1]

        def project_heads(states: torch.Tensor, linear: Any, norm: Any, table: RotaryTable) -> torch.Tensor:
            return apply_rotary_table(norm(linear(states).unflatten(2, head_shape)), table)

        queries = [
            project_heads(text, attention.add_q_proj, attention.norm_added_q, text_table),
            project_heads(image, attention.to_q, attention.norm_q, image_table),
        ]
        keys = [
            project_heads(text, attention.add_k_proj, attention.norm_added_k, text_table),
            project_heads(image, attention.to_k, attention.norm_k, image_table),
        ]
        values = torch.cat([attention.add_v_proj(text), attention.to_v(image)], dim=1)
        if encoder_hidden_states_mask is not None:
            padding = (0, image.shape[1])
            attention_mask = torch.nn.functional.pad(encoder_hidden_states_mask, padding, value=True)
            attention_mask = attention_mask[:, None, None]
        output = dispatch_attention_fn(
            torch.cat(queries, dim=1),
            torch.cat(keys, dim=1),
            values.unflatten(2, head_shape),
            attn_mask=attention_mask,
        ).flatten(2, 3)
        return attention.to_out[0](output[:, text_length:]), attention.to_add_out(output[:, :text_length])

import { BroadcastChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { clip } from '../../../secrets/mask.js';
import type { BlockedEffect } from '../../../trace/trace.js';
import { origins } from '../clock/origin.js';
import { currentContext, liveStage } from '../context.js';
import { BLOCKED_CHANNEL } from './index.js';

const MAX_BLOCKS_PER_RUN = 100;

let fromThreads: BroadcastChannel | undefined;

/** `origin` has a stack that shows where it was tried. */
export function reportBlock({ kind, target, remedy }: BlockedEffect, origin: unknown): void {
  const stage = liveStage();
  if (!stage || stage.blocks++ >= MAX_BLOCKS_PER_RUN) return;
  const inBackground = origins.getStore()?.stage.loading === true;
  const effect = { kind, target: clip(target, 200), remedy: clip(remedy, 400), inBackground };
  stage.scene.origins.set(effect, origin);
  stage.tell({ type: 'blocked', effect, inside: currentContext()?.inside });
}

export function listenForThreadBlocks(): void {
  fromThreads = new BroadcastChannel(BLOCKED_CHANNEL);
  fromThreads.onmessage = (event) => {
    const { data } = event as MessageEvent;
    reportBlock(data.effect, data);
  };
  fromThreads.unref();
}

export function collectThreadBlocks(): void {
  for (let received; fromThreads && (received = receiveMessageOnPort(fromThreads as unknown as MessagePort));) {
    reportBlock(received.message.effect, received.message);
  }
}

import {
  type InputRequiredResult,
  type InputResponseView,
  inputRequired,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Warning } from '../../contracts/answer.js';
import { valuesText } from '../../contracts/messages/approval-text.js';
import { printable } from '../../util/text.js';
import type { AskAsApprover } from '../parts.js';
import { type CallState, callStateIn, writeCallState } from './call-state.js';

/**
 * A longer question is not put to the MCP client, since a person must see all that they approve.
 * The call then waits for another approver.
 */
const LONGEST_MESSAGE = 8000;
const QUESTION = 'approval';

/**
 * Puts one request's approvals to the person at the client. A model sees neither question nor answer.
 *
 * Each method takes the approval that the mesh says the call is waiting for, if there is one. So a
 * client can decide only on a call that it makes itself, whatever it sends as its state.
 */
export class Approver {
  /** Says why, if the mesh has refused the person's answer. */
  readonly warnings: Warning[] = [];

  constructor(private readonly ask: AskAsApprover) {}

  /** Gives nothing if this request has brought the answer, so that nobody is asked twice. */
  async question(
    approval_id: string | undefined,
    context: ServerContext,
    state: Omit<CallState, 'approval_id'>,
  ): Promise<InputRequiredResult | undefined> {
    if (!approval_id || approval_id === callStateIn(context)?.approval_id) return undefined;

    const form = await this.formFor(approval_id);
    if (!form) return undefined;

    return inputRequired({
      inputRequests: { [QUESTION]: form },
      requestState: writeCallState({ ...state, approval_id }),
    });
  }

  /** Gives nothing for an approval that is decided, or too long to show. */
  async formFor(approval_id: string) {
    const message = await this.#messageFor(approval_id);
    if (!message) return undefined;

    return inputRequired.elicit({
      message,
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: 'Approve this call' } },
        required: ['approve'],
      },
    });
  }

  /** If the request repeats a call with the person's answer, decides by that. */
  async recordAnswer(approval_id: string | undefined, context: ServerContext): Promise<boolean> {
    if (!approval_id || approval_id !== callStateIn(context)?.approval_id) return false;

    return this.decide(approval_id, inputResponse(context.mcpReq.inputResponses, QUESTION));
  }

  /**
   * Approves or denies as the person has filled in the form. Dismissing it does neither. Gives true
   * if that has decided the approval, which can happen only once.
   */
  async decide(approval_id: string, response: InputResponseView): Promise<boolean> {
    if (response.kind !== 'elicit') return false;

    const said = response.action === 'accept' ? response.content?.approve : undefined;
    const op =
      said === true ? 'approve' : (said === false || response.action === 'decline') && 'deny';
    if (!op || !(await this.#messageFor(approval_id))) return false;

    const decided = await this.ask({ op, approval_id });
    if (!decided.ok) {
      const { code, message } = decided.error;
      this.warnings.push({ code, message: `The person's answer was not recorded. ${message}` });
    }
    return decided.ok;
  }

  async #messageFor(approval_id: string): Promise<string | undefined> {
    const found = await this.ask({ op: 'get', approval_id });
    if (!found.ok || found.data.state !== 'pending') return undefined;

    // The summary may hold text from the agent. Quoting it keeps its lines from being mistaken for
    // the values below.
    const summary = printable(found.data.summary).replace(/^/gm, '> ');
    const message = `${found.data.skill} needs your approval.\n\n${summary}\n\n${valuesText(found.data)}`;
    return message.length > LONGEST_MESSAGE ? undefined : message;
  }
}

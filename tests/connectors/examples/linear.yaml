credential: {token: SECRET}
reference: {graphql: specs/linear.graphql.gz}
check: {reply: {data: {viewer: {email: bot@example.com, organization: {name: Acme}}}}, account: "bot@example.com, Acme"}
shared:
  - &issues {data: {list: {nodes: [{id: i1, state: {name: Todo}, assignee: null}], pageInfo: {hasNextPage: true, endCursor: c2}}}}
  - &list
    args: {name: sup}
    sends: POST /graphql
    variables: {filter: {name: {containsIgnoreCase: sup}}, first: 50}
    reply: {data: {list: {nodes: [{id: x1, name: Support}], pageInfo: {hasNextPage: false, endCursor: c2}}}}
    result: [{id: x1, name: Support}]
operations:
  list_issues:
    args: {team_id: t1, assignee_id: u1, project_id: p1, state_types: [started], label: bug, cursor: c1}
    sends: POST /graphql
    sent_headers: {authorization: SECRET}
    variables:
      filter: {team: {id: {eq: t1}}, assignee: {id: {eq: u1}}, project: {id: {eq: p1}}, state: {type: {in: [started]}},
        labels: {some: {name: {eqIgnoreCase: bug}}}}
      first: 50
      after: c1
    reply: *issues
    result: [{id: i1, state: Todo}]
    next: {cursor: c2}
  search_issues:
    args: {query: '") { id } } mutation {', team_id: t1}
    sends: POST /graphql
    variables: {term: '") { id } } mutation {', filter: {team: {id: {eq: t1}}}, first: 50}
    reply: *issues
    result: [{id: i1, state: Todo}]
    next: {cursor: c2}
  get_issue: {args: {issue: ENG-1}, sends: POST /graphql, variables: {id: ENG-1}, reply: {data: {issue: {id: i1}}}, result: {id: i1}}
  list_comments:
    args: {issue: ENG-1}
    sends: POST /graphql
    variables: {id: ENG-1, first: 50}
    reply: {data: {issue: {comments: {nodes: [{id: c1, body: Hi, user: {name: Support}}], pageInfo: {hasNextPage: true, endCursor: c2}}}}}
    result: [{id: c1, body: Hi, user: Support}]
    next: {cursor: c2}
  list_teams: *list
  list_users: *list
  list_labels: *list
  list_projects: *list
  list_states: {<<: *list, args: {team_id: t1}, variables: {filter: {team: {id: {eq: t1}}}, first: 50}}
  create_issue:
    args: {team_id: t1, title: Crash, description: On save, priority: 0, label_ids: [l1], project_id: p1, parent_id: i0, due_date: 2027-01-31}
    sends: POST /graphql
    variables: {input: {teamId: t1, title: Crash, description: On save, priority: 0, labelIds: [l1], projectId: p1, parentId: i0, dueDate: 2027-01-31}}
    reply: {data: {issueCreate: {success: true, issue: {identifier: ENG-2}}}}
    result: {identifier: ENG-2}
  update_issue:
    args: {issue: ENG-1, state_id: s1, assignee_id: u1, add_label_ids: [l1], remove_label_ids: [l2]}
    sends: POST /graphql
    variables: {id: ENG-1, input: {stateId: s1, assigneeId: u1, addedLabelIds: [l1], removedLabelIds: [l2]}}
    reply: {data: {issueUpdate: {success: true, issue: {identifier: ENG-1}}}}
    result: {identifier: ENG-1}
  add_comment:
    args: {issue: ENG-1, body: Fixed, parent_id: c1}
    sends: POST /graphql
    variables: {input: {issueId: ENG-1, body: Fixed, parentId: c1}}
    reply: {data: {commentCreate: {success: true, comment: {id: c2}}}}
    result: {id: c2}
raw:
  reads: ['POST /graphql {"query": "{ issue(id: \"mutation\") { id } }"}']
  writes:
    - 'POST /graphql {"query": "mutation { issueDelete(id: \"1\") { success } }"}'
    - 'POST /graphql {"query": "{ harmless: pushSubscriptionTest { success } }"}'
  refused:
    - 'POST /graphql {"query": "{ webhooks { nodes { name: secret } } }"}'
    - GET /graphql?query=mutation
    - POST /oauth/revoke
failures:
  - {reply: {data: null, errors: [{message: Entity not found}]}, says: Entity not found}
  - {status: 400, headers: {Retry-After: "7"}, reply: {errors: [{message: Limit, extensions: {code: RATELIMITED}}]}, retry_after: 7}
